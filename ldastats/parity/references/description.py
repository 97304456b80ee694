"""What a report says of a saved R model."""

from ldastats.parity.references.mass_model import MassModel
from ldastats.parity.references.replies import Reply
from ldastats.parity.subjects.results import divisor_text

_FUNCTIONS = {"lda": "MASS::lda", "qda": "MASS::qda", "glm": "glm", "multinom": "nnet::multinom"}
_WRAPPERS = {
    "caret": "caret model",
    "workflows": "tidymodels workflow",
    "parsnip": "parsnip model",
    "mlr3": "mlr3 learner",
}
MAY_LACK_PREPROCESSING = (
    "This is the inner fit of a caret model, its finalModel. Any preProcess is not in it, so it "
    "may expect columns that are already centred, scaled or transformed."
)


def title_of(description: Reply) -> str:
    """What kind of model it is, such as "caret model of MASS::lda"."""
    fit = _FUNCTIONS.get(description["fit_class"][0])
    wrapper = _WRAPPERS.get(description["package"][0])
    if wrapper is None:
        return f"{fit} model" + (" on principal components" if description["components"] else "")
    return f"{wrapper} of {fit}" if fit else wrapper


def settings_of(file_name: str, description: Reply, mass: MassModel | None) -> dict[str, str]:
    """How it was fitted, as far as the object tells."""
    settings = {"Model": title_of(description), "File": file_name}
    if description["name"] and description["name"][0]:
        settings["Object"] = description["name"][0]
    if description["version"] and description["package"][0] != "stats":
        settings["Package"] = f"{description['package'][0]} {description['version'][0]}"
    if mass is None:
        return settings
    settings |= {
        "Method": mass.method,
        "Divisor": divisor_text(mass.model, mass.method),
        "Priors": "given" if "prior" in mass.parts["arguments"] else "class shares",
        "Ties": "random within 1e-5",
    }
    return settings | ({"Contrasts": mass.unusual_contrasts()} if mass.unusual_contrasts() else {})


def cautions_about(description: Reply, mass: MassModel | None) -> tuple[str, ...]:
    """What a reader must know of how R was made to predict."""
    cautions = []
    if mass is not None and mass.unusual_contrasts():
        cautions.append(
            "MASS does not save contrasts. For this audit R was told to use: "
            f"{mass.unusual_contrasts()}. predict() in R gives these answers only with the same "
            "contrasts in force."
        )
    if description["absent"]:
        steps = (
            "applied the recipe and then" if description["package"][0] == "workflows" else "used"
        )
        fit = _FUNCTIONS[description["fit_class"][0]]
        cautions.append(
            f"The R package {description['absent'][0]} is not installed, so R {steps} the inner "
            f"{fit} fit, which is what that package predicts with."
        )
    if description["from_caret"][0]:
        cautions.append(MAY_LACK_PREPROCESSING)
    return tuple(cautions)
