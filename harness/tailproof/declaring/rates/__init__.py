"""An algorithm's rate, two-sided, on problems and noise that Hypothesis draws. See docs/checks.md."""
