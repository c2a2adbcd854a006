"""The part of TensorBoard's Event message that holds scalars.

tensorboardX has these classes too, but importing it imports torch wherever torch is installed.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

#: message -> (field, number, type), with `[]` behind a type that repeats.
_MESSAGES = {
    "Dimension": [("size", 1, "int64")],
    "Shape": [("dim", 2, "Dimension[]")],
    "Tensor": [
        ("dtype", 1, "int32"),
        ("tensor_shape", 2, "Shape"),
        ("tensor_content", 4, "bytes"),
        ("float_val", 5, "float[]"),
        ("double_val", 6, "double[]"),
        ("int_val", 7, "int32[]"),
        ("int64_val", 10, "int64[]"),
    ],
    "Plugin": [("plugin_name", 1, "bytes")],
    "Metadata": [("plugin_data", 1, "Plugin"), ("data_class", 4, "int32")],
    "Value": [
        ("tag", 1, "bytes"),
        ("simple_value", 2, "float"),
        ("tensor", 8, "Tensor"),
        ("metadata", 9, "Metadata"),
    ],
    "Summary": [("value", 1, "Value[]")],
    "Event": [
        ("wall_time", 1, "double"),
        ("step", 2, "int64"),
        ("file_version", 3, "bytes"),
        ("summary", 5, "Summary"),
    ],
}


def _event_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="rlconform_event.proto")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for field_name, number, spelled in fields:
            field = message.field.add(name=field_name, number=number)
            kind = spelled.removesuffix("[]")
            field.label = field.LABEL_OPTIONAL if kind == spelled else field.LABEL_REPEATED
            if kind in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Event"))


Event = _event_class()
