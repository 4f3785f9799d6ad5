"""What a sweep announces. The base class hears nothing."""


class Listener:
    def planned(self, gateway: str, units: int) -> None:
        """A unit is one family on one route."""

    def state(self, gateway: str, text: str) -> None:
        """The gateway has moved on, or something happened to it."""

    def probed(self, gateway: str) -> None:
        """One more attempt has been judged and stored."""

    def unit_done(self, gateway: str) -> None:
        pass

    def note(self, text: str) -> None:
        """Something about the run as a whole."""
