"""One build of a template. It advances when polled, so that no test has to wait."""

import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]


@dataclass
class Build:
    name: str
    """The template's name, with its tag unless that is the default."""
    template_id: str
    request: Json
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    definition: Json = field(default_factory=dict)
    status: str = "waiting"
    reason: Json | None = None
    log: list[Json] = field(default_factory=list)
    _polls: int = 0

    def advance(self, failing_step: str) -> None:
        """Advance the build by one poll: the first logs nothing, and the second ends it."""
        self._polls += self.status == "building"
        if self.status != "building" or self._polls < 2:
            return
        steps = self.definition["steps"]
        self._log("debug", "Provisioning the base layer")
        self._log("info", f"[base] FROM {self.definition['fromImage']}")
        for number, step in enumerate(steps, 1):
            text, label = " ".join(step["args"]), f"[builder {number}/{len(steps)}]"
            self._log("info", f"{label} {step['type']} {text}")
            if failing_step and failing_step in text:
                self._log("info", f"{label} [stderr]: injected fault")
                message = f"failed to run command '{step['args'][0]}': exit status 100"
                self._log("error", f"Build failed: {message}")
                self.status, self.reason = "error", {"message": message, "step": str(number)}
                return
        self._log("info", "Build finished")
        self.status = "ready"

    def _log(self, level: str, message: str) -> None:
        now = datetime.now(UTC).isoformat()
        self.log.append({"timestamp": now, "level": level, "message": message})
