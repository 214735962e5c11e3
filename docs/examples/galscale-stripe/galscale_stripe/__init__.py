"""The tutorial's plugin: an imaginary survey, and a model."""

import galscale


@galscale.hookimpl
def galscale_surveys() -> galscale.Components:
    return {"stripe": "galscale_stripe.survey:StripeSurvey"}


@galscale.hookimpl
def galscale_models() -> galscale.Components:
    return {"saturating": "galscale_stripe.model:Saturating"}
