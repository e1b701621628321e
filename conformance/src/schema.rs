//! Finds fields that Perfetto's schema does not have, or has with another type.

use protobuf::MessageDyn;
use protobuf::reflect::{ReflectFieldRef, ReflectValueRef};

/// Fields that Perfetto gained after the schema in `perfetto_protos` was taken.
const NEWER_FIELDS: [(&str, u32); 5] = [
    ("TracePacket", 126),     // trace_attributes
    ("TrackDescriptor", 14),  // description
    ("TrackDescriptor", 15),  // sibling_merge_behavior
    ("TrackDescriptor", 17),  // sibling_merge_key_int
    ("CounterDescriptor", 7), // y_axis_share_key
];

/// Panics if `message`, or any message in it, has a field or an enum value that is not known.
pub fn assert_known(message: &dyn MessageDyn) {
    let descriptor = message.descriptor_dyn();
    for (number, _) in message.unknown_fields_dyn() {
        let field = (descriptor.name(), number);
        assert!(NEWER_FIELDS.contains(&field), "unknown field {field:?}");
    }
    for field in descriptor.fields() {
        match field.get_reflect(message) {
            ReflectFieldRef::Optional(value) => value.value().into_iter().for_each(assert_value),
            ReflectFieldRef::Repeated(values) => values.into_iter().for_each(assert_value),
            ReflectFieldRef::Map(_) => {}
        }
    }
}

fn assert_value(value: ReflectValueRef<'_>) {
    match value {
        ReflectValueRef::Message(message) => assert_known(&*message),
        ReflectValueRef::Enum(kind, number) => {
            assert!(kind.value_by_number(number).is_some(), "{} has no {number}", kind.name());
        }
        _ => {}
    }
}
