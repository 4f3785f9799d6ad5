"""What a sweep announces. The base class hears nothing."""


class Listener:
    def planned(self, gateway: str, work: float) -> None:
        """Work is counted in features, each on one route."""

    def state(self, gateway: str, text: str) -> None:
        """The gateway has moved on, or something happened to it."""

    def probed(self, gateway: str) -> None:
        """One more attempt has been judged and stored."""

    def advanced(self, gateway: str, work: float) -> None:
        """So much more of its work is done."""

    def ended(self, gateway: str) -> None:
        """What is left of its work will not be done."""

    def note(self, text: str) -> None:
        """Something about the run as a whole."""
