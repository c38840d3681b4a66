"""Checking that the operator allows the runs that a config starts with no writer asking."""

from bot.config import Config
from bot.doctor.checkup import Diagnosis
from bot.settings import Settings


def diagnose_unasked(config: Config, settings: Settings, whose: str) -> Diagnosis | None:
    """Say whether such runs can start, or return None if the config asks for none."""
    keys = [f"`{key}`" for key in ("triage", "prove_pulls") if getattr(config, key)]
    if not keys:
        return None
    asks = f"{whose} sets {' and '.join(keys)}"
    if why := settings.why_no_unasked_runs:
        remedy = "Until the App's settings allow them, only a writer can start a run."
        return Diagnosis("warning", f"{asks}, to no effect with these settings. {why}", remedy)
    return Diagnosis("passed", f"{asks}, which these settings allow.")
