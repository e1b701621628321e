//! Instructions as text, which is how a TPU names its events:
//! `%name = f32[8]{0} all-reduce(f32[8]{0} %x), channel_id=1, replica_groups={{0,1},{2,3}}`.

use swimlane_model::Operation;

use super::mesh::{self, AxisRef};
use super::replica_groups::{MAX_DIMENSIONS, ReplicaGroups};
use super::role::{Collective, InstructionRole};

pub(crate) fn instruction_name(instruction: &str) -> Option<&str> {
    Some(instruction.strip_prefix('%')?.split_once(" = ")?.0)
}

/// `None` if this is not a whole instruction, or it only wraps another.
pub(super) fn role(instruction: &str) -> Option<InstructionRole> {
    let (_, rest) = instruction.strip_prefix('%')?.split_once(" = ")?;
    let (shape, rest) = split_outside_brackets(rest, ' ');
    let (opcode, _) = rest.split_once('(').filter(|(opcode, _)| *opcode != "async-start")?;
    let (call, attributes) = split_outside_brackets(rest, ',');
    let describe = |operation| {
        let key =
            if operation == Operation::Send { "source_target_pairs" } else { "replica_groups" };
        Collective {
            operation,
            groups: from_attribute(attributes, key)
                .and_then(groups)
                .unwrap_or(ReplicaGroups::Unknown),
            has_channel: from_attribute(attributes, "channel_id").is_some(),
            is_empty: has_empty_array(shape),
            has_dynamic_root: from_attribute(attributes, "has_dynamic_root")
                .is_some_and(|it| it.starts_with("true")),
        }
    };
    let operand = || Some(call.split_once('%')?.1.split([',', ')']).next()?.to_owned());
    Some(InstructionRole::of(opcode, describe, operand))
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

/// The value of the attribute `key`, with the attributes after it: a mesh has a comma of its own.
fn from_attribute<'a>(mut attributes: &'a str, key: &str) -> Option<&'a str> {
    while !attributes.is_empty() {
        match attributes.trim_start().strip_prefix(key).and_then(|rest| rest.strip_prefix('=')) {
            Some(value) => return Some(value),
            None => attributes = split_outside_brackets(attributes, ',').1,
        }
    }
    None
}

/// The groups at the start of `text`.
fn groups(text: &str) -> Option<ReplicaGroups> {
    if let Some(mesh) = text.strip_prefix("mesh[") {
        return mesh_groups(mesh);
    }
    let (value, _) = split_outside_brackets(text, ',');
    if value == "{}" {
        return Some(ReplicaGroups::All);
    }
    if let Some(lists) = value.strip_prefix("{{") {
        let lists = lists.strip_suffix("}}")?.split('{');
        let lists = lists.map(|list| numbers(list.trim_end_matches(['}', ',', ' '])));
        return lists.collect::<Option<Vec<_>>>().map(ReplicaGroups::listed);
    }
    let (outer, rest) = value.strip_prefix('[')?.split_once("]<=")?;
    let [count, size] = numbers(outer)?.try_into().ok()?;
    let (dimensions, order) = transposition(rest)?;
    Some(ReplicaGroups::iota(count, size, dimensions, &order))
}

/// The groups of `'x'=4,'y'=2], device_ids=(...) {'x':(1)2,'y'}`, in which the ids are optional.
fn mesh_groups(text: &str) -> Option<ReplicaGroups> {
    let (axes, rest) = text.split_once(']')?;
    let (ids, named) = rest.split_once('}')?.0.split_once('{')?;
    let axes = axes.splitn(MAX_DIMENSIONS + 1, ',').map(|axis| {
        let (name, size) = axis.trim().rsplit_once('=')?;
        Some((name, size.parse::<u64>().ok()?))
    });
    let (names, sizes): (Vec<_>, Vec<_>) = axes.collect::<Option<_>>()?;
    let layout = match ids.trim() {
        "" => None,
        ids => {
            let ids = ids.strip_prefix(", device_ids=(")?.strip_suffix(')')?;
            let iota = transposition(ids)
                .map(|(dimensions, order)| ReplicaGroups::transposed(dimensions, &order));
            Some(iota.or_else(|| Some(ReplicaGroups::listed([numbers(ids)?])))?)
        }
    };
    let axis_ref = |text: &str| {
        let (name, part) = match text.split_once(":(") {
            Some((name, part)) => {
                let (before, size) = part.split_once(')')?;
                (name, Some((before.parse().ok()?, size.parse().ok()?)))
            }
            None => (text, None),
        };
        Some(AxisRef { axis: names.iter().position(|&it| it == name)?, part })
    };
    let named: Vec<_> = named.split(',').map(|it| axis_ref(it.trim())).collect::<Option<_>>()?;
    mesh::groups(&sizes, layout, &named)
}

/// The dimensions and their order in `[2,4]T(1,0)`. The order is empty in a plain `[2,4]`.
fn transposition(text: &str) -> Option<(Vec<u64>, Vec<u64>)> {
    let (dimensions, order) = text.strip_prefix('[')?.split_once(']')?;
    let order = match order {
        "" => Vec::new(),
        _ => numbers(order.strip_prefix("T(")?.strip_suffix(')')?)?,
    };
    Some((numbers(dimensions)?, order))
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
            Some(InstructionRole::Whole(collective) | InstructionRole::Start(collective)) => {
                (*collective).clone()
            }
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn the_opcode_decides_and_not_the_name() {
        let found = collective(
            "%psum.7 = f32[5,1024]{1,0:T(8,128)} all-reduce(f32[5,1024]{1,0:T(8,128)} %x), \
             channel_id=1, replica_groups=[4,2]<=[2,4]T(1,0), use_global_device_ids=true",
        );
        let groups = ReplicaGroups::iota(4, 2, vec![2, 4], &[1, 0]);
        let operation = Operation::AllReduce;
        let (has_channel, is_empty, has_dynamic_root) = (true, false, false);
        assert_eq!(
            found,
            Collective { operation, groups, has_channel, is_empty, has_dynamic_root }
        );
        assert_eq!(
            role("%all-reduce.1 = f32[] fusion(f32[] %all-reduce)"),
            Some(InstructionRole::Plain)
        );
        assert_eq!(role("%x = f32[4] ragged-all-to-all(f32[4] %y)"), Some(InstructionRole::Plain));
        assert_eq!(
            role("%w = (s32[], f32[4]) while((s32[], f32[4]) %t)"),
            Some(InstructionRole::Control)
        );
        assert_eq!(role("fusion.3"), None);
    }

    #[test]
    fn a_done_names_its_start() {
        let done = "%d = f32[8]{0} all-gather-done((f32[4]{0}, f32[8]{0}) %all-gather-start.2)";
        assert_eq!(role(done), Some(InstructionRole::Done("all-gather-start.2".to_owned())));
    }

    #[test]
    fn groups_that_cannot_be_read_are_never_taken_for_everyone() {
        let groups =
            |attributes| collective(&format!("%a = f32[4] all-reduce(%x){attributes}")).groups;
        assert_eq!(groups(", replica_groups={}"), ReplicaGroups::All);
        assert_eq!(
            groups(", replica_groups={{0,2}, {1,3}}"),
            ReplicaGroups::listed([vec![0, 2], vec![1, 3]])
        );
        for attributes in [
            "",
            ", replica_groups={{0,1},{2,",
            ", replica_groups=mesh[x=2,y=2] {z}",
            ", replica_groups=mesh[x=2,y=0] {x}",
            ", replica_groups=mesh[x=6] {x:(1)4}",
            ", replica_groups=mesh[x=2] {x:(2)2}",
            ", replica_groups=mesh[x=2] {x:(0)2}",
            ", replica_groups=mesh[x=2,y=2], device_ids=(0,1,1,2) {x}",
            ", replica_groups=mesh[x=2,y=2], reversed {x}",
        ] {
            assert_eq!(groups(attributes), ReplicaGroups::Unknown, "{attributes}");
        }
    }

    #[test]
    fn groups_by_mesh_axes_equal_their_expansion() {
        let groups = |it| {
            collective(&format!("%a = f32[4] all-reduce(%x), replica_groups={it}, a={{0}}")).groups
        };
        for (mesh, listed) in [
            ("mesh[x=2,y=2] {x}", "{{0,2},{1,3}}"),
            ("mesh['x'=2,'y'=3] {'y'}", "{{0,1,2},{3,4,5}}"),
            ("mesh['x'=2,'y'=1] {'y'}", "{{0},{1}}"),
            ("mesh['x'=2,'y'=2,'z'=2] {'z','x'}", "{{0,4,1,5},{2,6,3,7}}"),
            ("mesh['x'=8] {'x':(2)2}", "{{0,2},{1,3},{4,6},{5,7}}"),
            ("mesh['x'=8] {'x':(4)2,'x':(1)2}", "{{0,4,1,5},{2,6,3,7}}"),
            ("mesh['x'=2,'y'=2], device_ids=(3,0,1,2) {'x'}", "{{3,1},{0,2}}"),
            ("mesh['x'=2,'y'=3], device_ids=([3,2]T(1,0)) {'y'}", "{{0,2,4},{1,3,5}}"),
        ] {
            let positions =
                |groups: ReplicaGroups| Vec::from_iter((0..10).map(|id| groups.positions(id)));
            assert_eq!(positions(groups(mesh)), positions(groups(listed)), "{mesh}");
        }
    }

    #[test]
    fn an_array_with_no_elements_is_empty() {
        assert!(collective("%a = f32[4,0]{1,0} all-reduce(%x), replica_groups={}").is_empty);
        assert!(!collective("%a = (f32[], f32[10]{0}) all-reduce(%x), replica_groups={}").is_empty);
    }
}
