"""How a shape is read, where a mask is found, and what a user may state."""

import pytest

from rlconform.core.errors import InputError
from rlconform.probe.protocol.layouts import mask_keys, readings
from rlconform.questions.models.layouts import check_layouts, parse_layouts
from rlconform.questions.models.spaces.build import parse_space


@pytest.mark.parametrize(
    ("box", "layouts"),
    [
        ("0, 1, (10, 10, 12)", "HWC"),
        ("0, 1, (8, 8, 111)", "HWC"),
        ("0, 1, (111, 8, 8)", "CHW"),
        ("0, 255, (210, 160, 3), uint8", "HWC"),
        ("0, 1, (12, 60, 80)", "CHW"),
        ("-inf, inf, (3, 84, 84)", "CHW"),
        ("0, 1, (6, 7, 12)", "HWC CHW vector"),
        ("0, 255, (7, 7, 3), uint8", "HWC vector"),
        ("0, 1, (3, 3, 2)", "vector HWC CHW"),
        ("-inf, inf, (10, 10, 6)", "vector HWC"),
        ("-1, 1, (100, 10, 3)", "vector HWC"),
        ("0, 1, (4, 8, 8, 3)", "THWC"),
        ("0, 255, (4, 3, 84, 84), uint8", "TCHW"),
        ("0, 1, (84, 84, 3, 4)", "HWCT"),
        ("0, 255, (84, 84), uint8", "HW"),
        ("0, 2, (3, 3), uint8", "vector HW"),
        ("0, 1, (84, 84)", "vector"),
    ],
)
def test_the_evidence_in_a_shape(box, layouts):
    assert readings(parse_space(f"Box({box})")) == layouts.split()


@pytest.mark.parametrize(
    ("members", "actions", "stated", "keys"),
    [
        ("action_mask=Box(0, 1, (4,))", "Discrete(4)", {}, ("action_mask",)),
        ("a=Dict(legal_moves=MultiBinary(5))", "MultiDiscrete([2, 3])", {}, ("a", "legal_moves")),
        ("mask=Tuple(MultiBinary(2), MultiBinary(3))", "MultiDiscrete([2, 3])", {}, ("mask",)),
        ("action_mask=Box(0, 1, (5,))", "Discrete(4)", {}, None),
        ("illegal_actions=Box(0, 1, (4,))", "Discrete(4)", {}, None),
        ("mask=Box(0, 1, (4,))", "Discrete(4)", {"mask": "vector"}, None),
        ("open=Box(0, 1, (4,))", "Discrete(4)", {"obs.open": "mask"}, ("open",)),
    ],
)
def test_where_the_mask_is(members, actions, stated, keys):
    assert mask_keys(parse_space(f"Dict({members})"), parse_space(actions), stated) == keys


def test_the_ways_to_state_a_layout():
    table = {"obs['car'][0]": "c, h, w", "car": {"map": "channels-last"}, "x": "Vector"}
    assert parse_layouts("it", table) == {"obs.car.0": "CHW", "car.map": "HWC", "x": "vector"}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"cam": "vectr"}, "did you mean 'vector'"),
        ({"camm": "CHW"}, "did you mean 'obs.cam'"),
        ({"cam": "THWC"}, "names 4 axes"),
        ({"cam": "mask"}, "each of the 4 discrete choices"),
    ],
)
def test_a_wrong_statement(table, message):
    space, actions = parse_space("Dict(cam=Box(0, 1, (8, 8, 3)))"), parse_space("Discrete(4)")
    with pytest.raises(InputError, match=message):
        check_layouts("it", parse_layouts("it", table), [{"space": space, "actions": actions}])
