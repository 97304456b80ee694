"""Reading the record of a fit that has version 2, or that was migrated to it from version 1."""

from ldastats._io.records.fields import Fields, Record


def fit_record(fields: Fields) -> Record:
    """The same record in version 3, which keeps any covariance among the totals."""
    options, estimate, totals = (
        dict(fields.part(name).record) for name in ("options", "estimate", "totals")
    )
    model = fields.record.get("model")
    of_rows = None
    if model == "LDA":
        options.setdefault("cov_type", "nonrobust")
        of_rows = estimate.pop("jackknife", None)
    if model == "MultinomialLogit":
        options["cov_type"] = "nonrobust"
        of_rows = estimate.pop("covariance", None)
        estimate["converged"] = of_rows is not None
    has_groups = fields.part("schema").has("grouping")
    covariance = totals.pop("group jackknife", None) if has_groups else of_rows
    if covariance is not None:
        totals["covariance"] = covariance
    return {**fields.record, "options": options, "estimate": estimate, "totals": totals}
