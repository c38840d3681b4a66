"""The base of everything that is stored, and the reason why something did not succeed."""

from pydantic import BaseModel, ConfigDict

from bot.domain.reasons import REASONS, Traits


class Frozen(BaseModel):
    """The base class of everything that is stored as JSON."""

    model_config = ConfigDict(frozen=True, ser_json_bytes="base64", val_json_bytes="base64")


class Reason(Frozen):
    """Why a run or proof did not succeed. `detail` may quote a command or model: plain text."""

    code: str
    detail: str

    @property
    def traits(self) -> Traits:
        """The code's row in REASONS. A code that another version stored is a plain failure."""
        return REASONS.get(self.code, Traits())

    @property
    def asks_approval(self) -> bool:
        return self.traits.asks_approval
