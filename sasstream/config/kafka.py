"""The [kafka] table."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from sasstream.config.section import Section

Topic = Annotated[str, StringConstraints(pattern=r"^[a-zA-Z0-9._-]{1,249}$")]
Topics = Annotated[tuple[Topic, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]


class Kafka(Section):
    """Neutron events as ev44, with pl72 and 6s4t as the runs' boundaries."""

    brokers: str | None = None
    """`host:port`, or several with commas. Default: Kafka is not read."""
    detector_topics: Topics = ()
    """The topics of the detector banks."""
    monitor_topics: Topics = ()
    """The topics of the beam monitors."""
    run_topic: Topic | None = None
    """The topic on which runs are started and stopped. It is only read."""
    instrument: str | None = None
    """The set-up's name. Default: the run's."""
    settle_seconds: float = Field(default=1.0, ge=0, le=60)
    """How long events wait for word of a run's start or stop, which may come after them."""
    workers: bool = False
    """`sasstream reduce` reads the events, and the daemon does not."""
    group: str | None = None
    """The consumer group. Default: one of this daemon's own, or of its workers'."""
    options: dict[str, str | int | bool] = Field(default_factory=dict, repr=False)
    """Further settings of librdkafka, such as those for TLS and SASL."""

    @model_validator(mode="after")
    def _check_topics(self) -> Self:
        if self.brokers and not (self.detector_topics and self.run_topic):
            raise ValueError("brokers need detector_topics and a run_topic")
        if set(self.detector_topics) & set(self.monitor_topics):
            raise ValueError("a topic is in both detector_topics and monitor_topics")
        return self

    @property
    def topics(self) -> list[str]:
        return sorted({*self.detector_topics, *self.monitor_topics})
