"""`law/resume` does not pass while a part of the state has kept its first value."""

import pytest

from support import result
from tailproof import Verdict

pytestmark = pytest.mark.extras

SOURCE = """
import torch

class Halving(torch.optim.SGD):
    def __init__(self, params, lr=0.1):
        super().__init__(params, lr)
        self.factor, self.constant = 1.0, 2.0

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            group["count"] = group.get("count", 0) + 1
            if group["count"] == {when}:
                self.factor /= self.constant
                group["lr"] /= self.constant
            for param in group["params"]:
                self.state[param].setdefault("axes", param.ndim)
                param -= group["lr"] * self.factor * param.grad
"""


@pytest.mark.parametrize(("when", "verdict"), [(3, Verdict.FAIL), (10**6, Verdict.INCONCLUSIVE)])
def test_a_factor_that_no_checkpoint_holds_fails_if_it_moves_and_is_named_if_it_never_does(tmp_path, when, verdict):
    (file := tmp_path / f"halving_{when}.py").write_text(SOURCE.format(when=when))
    found = result(f"{file}:Halving", "law/resume", explains=False)
    assert found.verdict is verdict
    assert verdict is Verdict.FAIL or found.summary.startswith("No script moved factor before")


def test_what_another_optimizer_in_the_file_writes_is_no_state(tmp_path):
    plain = "class Plain(torch.optim.SGD):\n    def __init__(self, params, lr=0.1):\n"
    plain += "        super().__init__(params, lr)\n        self.factor = 1.0\n"
    (file := tmp_path / "two_optimizers.py").write_text(SOURCE.format(when=3) + plain)
    assert result(f"{file}:Plain", "law/resume", explains=False).verdict is Verdict.PASS
