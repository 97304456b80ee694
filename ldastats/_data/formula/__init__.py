"""Formulas, with R's meaning.

Text becomes one expression tree, which is never handed to `eval`.

=============  ==========================================================================
Module         Its job
=============  ==========================================================================
`tree`         The nodes of an expression
`syntax`       From text to a tree as it was written, and back to a term's name
`terms`        The algebra of ``+``, ``:``, ``*`` and ``^`` between variables
`names`        What each name stands for: a column, a constant, or a function
`known`        The table of known functions, and R's matching of their arguments
`values`       What an expression can evaluate to
`arithmetic`   Operators and mathematical functions
`factors`      Functions that make categories
`learned`      Transforms that learn from the training rows; `splines` has the rest
`own_python`   Calls of the user's own Python, which need trust when they are loaded
`evaluation`   The walk that learns and evaluates a tree
`r_code`       The walk that writes a tree as R
`version1`     The meaning that formulas have in version 1 files
`variable`     One variable of a model, such as ``log(x)``
`plan`         A whole formula
=============  ==========================================================================
"""

from ldastats._data.formula.plan import Plan, parse
from ldastats._data.formula.variable import Variable, inputs_of

__all__ = ["Plan", "Variable", "inputs_of", "parse"]
