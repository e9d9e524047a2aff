"""Twenty more reports, rebuilt without sight of the checks, each beside a correct twin.

Threads were taken in the order that searches by library and by topic gave them, at most two a search, if the fault was
confirmed, was in an optimizer, clipping, a scheduler or loss scaling, and had a new mechanism that one CPU can show.
Each target is what the library's maintainer would type without knowing the bug, and was fixed before any run: an
algorithm is named only if the optimizer claims to be it, and a wrapper wraps its library's AdamW with the defaults.

`first_run.csv` has the blind result: `quick` at seed 700 on commit 38a3eac, without the statistical kinds. A fault
fails only in a check that its twin does not fail. Six that failed at once got only that check, and the others all. No
pass listed a line that never ran. The column `named` is model-labelled.
"""

from typing import NamedTuple


class Report(NamedTuple):
    """`faulty` and `twin` are names in `module`, and `typed` is what follows either name on the command line."""

    source: str
    fault: str
    module: str
    faulty: str
    twin: str
    typed: str = ""

    def target(self, name: str) -> str:
        return f"{__name__}.{self.module}:{name}{self.typed}"


_KOZISTR, _OPTAX = "kozistr/pytorch_optimizer", "google-deepmind/optax"
_RESTARTS = "(period=10, growth=2)"

# fmt: off
REPORTS = (
    Report(f"{_KOZISTR}#308", "AdamG's bias corrections are beta^t in place of 1 - beta^t",
           "in_torch", "CorrectsTwice", "AdamG"),
    Report(f"{_KOZISTR}#332", "a wrapper does not pass on state_dict and load_state_dict",
           "in_torch", "KeepsNoCheckpoint", "OrthoGrad"),
    Report("pytorch/pytorch#110940", "the step count takes the default dtype, which foreach refuses if it is float64",
           "in_torch", "CountsInDefaultDtype", "CountsInTensor", "@adamw"),
    Report("huggingface/pytorch-image-models#877", "state is made at the first step only, so a late gradient crashes",
           "in_torch", "StartsOnce", "AdamG"),
    Report("pytorch/pytorch#22107", "at a drop, the reported rate is one decay below the rate in use",
           "schedulers", "ReportsNextDecay", "Staircase", "(period=3)"),
    Report(f"{_OPTAX}#1715", "Adan weighs the gradient's difference by 1 - b2 in place of b2",
           "in_optax", "adan_with_complement", "adan"),
    Report(f"{_OPTAX}#1082", "the first optimistic step takes the previous gradient to be 0, and so is twice as long",
           "in_optax", "optimistic_from_zero", "optimistic"),
    Report("huggingface/transformers#327", "the linear decay goes below 0 after its last step",
           "schedulers", "DecaysBelowZero", "WarmupLinear", "(warmup=10, total=100)"),
    Report("huggingface/transformers#9751", "Adafactor writes each tensor's scaled rate back to the group",
           "in_torch", "OverwritesRate", "Adafactor", "@adafactor"),
    Report("bitsandbytes-foundation/bitsandbytes#1350", "the table of kernels lacks LAMB, so every step crashes",
           "in_torch", "LacksKernel", "Lamb", "@lamb"),
    Report("stockeh/mlx-optimizers#43", "ADOPT averages squared parameters, not gradients, and moves at step 1",
           "in_mlx", "AveragesParameters", "Adopt"),
    Report("keras-team/keras#20878", "the loss-scaling wrapper's count of iterations stays at 0",
           "in_keras", "never_counts", "loss_scaled"),
    Report("keras-team/keras#21233", "the inner optimizer's own loss scale divides the gradients a second time",
           "in_keras", "unscales_twice", "loss_scaled"),
    Report("pytorch/pytorch#23480", "the constructor undoes its own first step, so every restart is a step late",
           "schedulers", "RestartsLate", "WarmRestarts", _RESTARTS),
    Report("pytorch/pytorch#49630", "built with last_epoch, the scheduler reads its position before setting it",
           "schedulers", "PlacedTooLate", "WarmRestarts", _RESTARTS),
    Report("ml-explore/mlx#473", "without momentum, weight decay is ignored",
           "in_mlx", "DecaysOnlyWithMomentum", "Momentum", "@sgdm"),
    Report("PaddlePaddle/Paddle#12231", "Nesterov's momentum term has the wrong sign",
           "in_torch", "LooksBack", "Nesterov", "@nesterov"),
    Report(f"{_OPTAX}#165", "Lookahead hands both sets of parameters to the inner optimizer",
           "in_optax", "lookahead_with_both", "lookahead"),
    Report(f"{_KOZISTR}#120", "Nero divides by a neuron's norm without eps, so weights that start at 0 become NaN",
           "in_torch", "DividesByZeroNorm", "Nero"),
    Report(f"{_KOZISTR}#480", "AdamP adds eps after the inverse root, so a zero gradient gives NaN",
           "in_torch", "GuardsAfterInverting", "AdamP"),
)
# fmt: on

DEFECTS_OF_TWINS = {
    "Staircase": ("law/schedule/restart",),  # as PyTorch's StepLR, it drops twice if it is made anew at a drop
    "OrthoGrad": ("step/float32", "step/float16"),  # of one entry's gradient it leaves only rounding, which Adam scales
    "Adafactor": ("step/float32",),  # beside a huge gradient, a row of zeros underflows to 0 / 0
    "loss_scaled": ("step/bfloat16",),  # Keras's AdamW does not move in bfloat16
}
"""The checks that a twin rightly fails, for a defect other than the reported one. The twins stay as they were run."""
