"""Every algorithm as a user might write it: correct, but with other rounding errors than the reference has.

The modules here import nothing of tailproof. They take a convex mix as a lerp, fold the bias corrections into the step
size, keep squares where the reference keeps roots, and compute norms in other ways.
"""
