from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fire_dist.storage.location import Location
from fire_dist.storage.tensorboard import TensorBoard


def test_files_that_follow_at_once_sort_by_their_time_alone(tmp_path):
    for step in range(3):
        with TensorBoard(Location(tmp_path)) as tensorboard:
            tensorboard.scalars({"loss": 1}, step)
    seconds = {file.name.split(".")[3] for file in tmp_path.glob("events*")}
    assert len(seconds) == 3
    events = EventAccumulator(str(tmp_path)).Reload().Scalars("loss")
    assert [event.step for event in events] == [0, 1, 2]
