//! Instructions as text, which is how a TPU names its events:
//! `%name = f32[8]{0} all-reduce(f32[8]{0} %x), channel_id=1, replica_groups={{0,1},{2,3}}`.

use super::{Collective, Groups, Role};
use swimlane_model::Operation;

pub(crate) fn instruction_name(instruction: &str) -> Option<&str> {
    Some(instruction.strip_prefix('%')?.split_once(" = ")?.0)
}

/// `None` if this is not a whole instruction, or it only wraps another.
pub(super) fn role(instruction: &str) -> Option<Role> {
    let (_, rest) = instruction.strip_prefix('%')?.split_once(" = ")?;
    let (shape, rest) = split_outside_brackets(rest, ' ');
    let (opcode, _) = rest.split_once('(').filter(|(opcode, _)| *opcode != "async-start")?;
    let (call, attributes) = split_outside_brackets(rest, ',');
    let describe = |operation| {
        let key =
            if operation == Operation::Send { "source_target_pairs" } else { "replica_groups" };
        Collective {
            operation,
            groups: attribute(attributes, key).and_then(groups).unwrap_or(Groups::Unknown),
            has_channel: attribute(attributes, "channel_id").is_some(),
            is_empty: has_empty_array(shape),
        }
    };
    let operand = || Some(call.split_once('%')?.1.split([',', ')']).next()?.to_owned());
    Some(Role::of(opcode, describe, operand))
}

/// Splits at the first `separator` that is in no brackets, or else at the end.
fn split_outside_brackets(text: &str, separator: char) -> (&str, &str) {
    let mut depth = 0_usize;
    let parts = text.split_once(|c| {
        match c {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == separator && depth == 0
    });
    parts.unwrap_or((text, ""))
}

fn attribute<'a>(mut attributes: &'a str, key: &str) -> Option<&'a str> {
    while !attributes.is_empty() {
        let (first, rest) = split_outside_brackets(attributes, ',');
        match first.trim().split_once('=') {
            Some((name, value)) if name == key => return Some(value),
            _ => attributes = rest,
        }
    }
    None
}

fn groups(value: &str) -> Option<Groups> {
    if value == "{}" {
        return Some(Groups::All);
    }
    if let Some(lists) = value.strip_prefix("{{") {
        let lists = lists.strip_suffix("}}")?.split('{');
        let lists = lists.map(|list| numbers(list.trim_end_matches(['}', ',', ' '])));
        return lists.collect::<Option<Vec<_>>>().map(Groups::listed);
    }
    let (outer, rest) = value.strip_prefix('[')?.split_once("]<=[")?;
    let (dimensions, transposition) = rest.split_once(']')?;
    let order = match transposition {
        "" => Vec::new(),
        _ => numbers(transposition.strip_prefix("T(")?.strip_suffix(')')?)?,
    };
    let [count, size] = numbers(outer)?.try_into().ok()?;
    Some(Groups::iota(count, size, numbers(dimensions)?, &order))
}

fn numbers(list: &str) -> Option<Vec<u64>> {
    list.split(',').map(|number| number.trim().parse().ok()).collect()
}

fn has_empty_array(shape: &str) -> bool {
    let arrays = shape.split('[').skip(1).filter_map(|rest| rest.split(']').next());
    arrays.flat_map(|dimensions| dimensions.split(',')).any(|length| length == "0")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collective(instruction: &str) -> Collective {
        match role(instruction) {
            Some(Role::Whole(collective) | Role::Start(collective)) => (*collective).clone(),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn the_opcode_decides_and_not_the_name() {
        let found = collective(
            "%psum.7 = f32[5,1024]{1,0:T(8,128)} all-reduce(f32[5,1024]{1,0:T(8,128)} %x), \
             channel_id=1, replica_groups=[4,2]<=[2,4]T(1,0), use_global_device_ids=true",
        );
        let groups = Groups::iota(4, 2, vec![2, 4], &[1, 0]);
        let operation = Operation::AllReduce;
        assert_eq!(found, Collective { operation, groups, has_channel: true, is_empty: false });
        assert_eq!(role("%all-reduce.1 = f32[] fusion(f32[] %all-reduce)"), Some(Role::Plain));
        assert_eq!(role("%x = f32[4] ragged-all-to-all(f32[4] %y)"), Some(Role::Plain));
        assert_eq!(role("%w = (s32[], f32[4]) while((s32[], f32[4]) %t)"), Some(Role::Control));
        assert_eq!(role("fusion.3"), None);
    }

    #[test]
    fn a_done_names_its_start() {
        let done = "%d = f32[8]{0} all-gather-done((f32[4]{0}, f32[8]{0}) %all-gather-start.2)";
        assert_eq!(role(done), Some(Role::Done("all-gather-start.2".to_owned())));
    }

    #[test]
    fn groups_that_cannot_be_read_are_never_taken_for_everyone() {
        let groups =
            |attributes| collective(&format!("%a = f32[4] all-reduce(%x){attributes}")).groups;
        assert_eq!(groups(", replica_groups={}"), Groups::All);
        assert_eq!(
            groups(", replica_groups={{0,2}, {1,3}}"),
            Groups::listed([vec![0, 2], vec![1, 3]])
        );
        for attributes in ["", ", replica_groups={{0,1},{2,", ", replica_groups=mesh[x=2,y=2] {x}"]
        {
            assert_eq!(groups(attributes), Groups::Unknown, "{attributes}");
        }
    }

    #[test]
    fn an_array_with_no_elements_is_empty() {
        assert!(collective("%a = f32[4,0]{1,0} all-reduce(%x), replica_groups={}").is_empty);
        assert!(!collective("%a = (f32[], f32[10]{0}) all-reduce(%x), replica_groups={}").is_empty);
    }
}
