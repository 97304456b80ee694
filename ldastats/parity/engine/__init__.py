"""The comparison of a subject with a reference, whatever either of them is.

==================  =========================================================================
Module              Its job
==================  =========================================================================
`sides`             What a subject and a reference must give
`answers`           The labelled quantities that both give
`tolerances`        The limit of each quantity
`comparison`        Every element of every quantity, and each row's verdict
`policy`            The production rule that turns posteriors into decisions
`domain`, `search`  Rows of the audit's own, and the simplest of them on which the sides differ
`job`, `referee`    A fit as plain values, and its true answers in 50-digit arithmetic
`judgement`         Whether a difference is MASS's fault
`causes_of_fits`    Why two fits differ, from their parameters
`causes_of_scores`  Why two scorers differ, from running them
`controls`          Deliberate errors, which the comparison must notice
`examination`       All of that, in order
==================  =========================================================================
"""
