"""The classes of problems and of noise that a theorem may assume, each as a few integers that a search can turn."""
