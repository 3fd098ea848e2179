from msgspec import Struct


class Record(Struct, rename="pascal", kw_only=True):
    @property
    def keys(self) -> tuple[str, ...]:
        """What the record is looked up by."""
        raise NotImplementedError


class Part(Struct, rename="pascal", kw_only=True):
    pass


class Tag(Part):
    key: str
    value: str = ""
    propagate_at_launch: bool = False


class GroupRecord(Record, kw_only=True):
    auto_scaling_group_name: str

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.auto_scaling_group_name,)
