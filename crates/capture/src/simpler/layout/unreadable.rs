//! Which dispatch a capture with an unreadable sidecar should fail.

use std::collections::HashMap;

use crate::simpler::member::MemberFiles;
use crate::{Source, Submission};

/// Gives a capture whose sidecar is unreadable the identity of a dispatch that lacks its rank
/// and has the same `dK`, so that this dispatch fails with the real cause and no other does.
/// The guess can never reach a trace, since reading that capture always fails.
pub(super) fn adopt(sources: &mut [Source], members: &[MemberFiles]) {
    let key = |source: &Source, it: &Submission| {
        (source.rank.and_then(|rank| rank.node), it.owner.clone(), it.run_id, it.task_slot)
    };
    let mut groups = HashMap::<_, Vec<_>>::new();
    for source in sources.iter() {
        if let Some(it) = &source.submission {
            groups.entry(key(source, it)).or_default().push(it.group_index);
        }
    }
    let mut vacancies = HashMap::new();
    for source in sources.iter() {
        let Some(it) = &source.submission else { continue };
        let Some(mut taken) = groups.remove(&key(source, it)) else { continue };
        if it.group_size == 1 {
            taken.clear();
        }
        taken.sort_unstable();
        if let Some(group_index) = (0..it.group_size).find(|i| taken.binary_search(i).is_err()) {
            let vacancy = (Submission { group_index, ..it.clone() }, source.program.clone());
            vacancies.entry((key(source, it).0, source.index)).or_insert(vacancy);
        }
    }
    for (source, member) in sources.iter_mut().zip(members) {
        let vacancy = vacancies.get(&(member.node, source.index));
        if let Some((submission, program)) = vacancy.filter(|_| member.sidecar.is_err()) {
            (source.submission, source.program) = (Some(submission.clone()), program.clone());
        }
    }
}
