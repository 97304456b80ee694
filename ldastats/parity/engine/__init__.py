"""The comparison of a subject with a reference, whatever either of them is.

==================  =========================================================================
Module              Its job
==================  =========================================================================
`sides`             What a subject and a reference must give
`answers`           The labelled quantities that both give
`tolerances`        The limit of each quantity
`comparison`        Every element of every quantity, and each row's verdict
`policy`            The production rule that turns posteriors into decisions
`domain`, `values`  What each column holds, and the numbers and dates to try in it
`text_values`       The levels and texts to try in a column
`constants`         What the scorer's own code names, and `promises` what the user rules out
`reference_domain`  Which columns R takes as levels, and which as free text
`generation`        Rows of the audit's own, made with `row_kinds`, `steps` and `overflow`
`running`           Scoring rows of which some may be refused
`search`, `beyond`  The rule of the verdict, and the simplest row that breaks it
`alterations`       The user's rows with one thing changed, which keep their relations
`company`           Whether a row's answer depends on the rows that it is scored with
`privacy`           What is kept out of reports and recordings
`job`, `referee`    A fit as plain values, and its true answers in 50-digit arithmetic
`judgement`         Whether a difference is MASS's fault
`causes_of_fits`    Why two fits differ, from their parameters
`causes_of_scores`  Why two scorers differ, from running them
`controls`          Deliberate errors, which the comparison must notice
`explanation`       Which of those causes to look for
`examination`       All of that, in order, which gives the `findings`
==================  =========================================================================
"""
