//! Mutations that mostly keep a file well formed. Changes to random bytes seldom get past a parser.

mod database;
mod digest;
mod number;
mod protobuf;
mod text;

use fastrand::Rng;

use crate::Bundle;
use crate::bundle::File;

/// Changes the command, or one of the files whose paths hold one of `wanted`.
pub fn mutate(bundle: &mut Bundle, wanted: &[&str], seed: u32) {
    let rng = &mut Rng::with_seed(seed.into());
    if rng.u8(..4) == 0 {
        bundle.choice = rng.u8(..);
    }
    let Some(at) = choose(bundle, wanted, rng) else { return };
    let file = &mut bundle.files[at];
    match rng.u8(..100) {
        0 => drop(bundle.files.remove(at)),
        1 | 2 => {
            let mut path = file.path.clone().into_bytes();
            text::change_number(&mut path, rng);
            let path = String::from_utf8_lossy(&path).into_owned();
            let copy = File { path, content: file.content.clone() };
            bundle.files.push(copy);
        }
        3..8 => scramble(&mut file.content),
        _ if file.path.ends_with(".swimdigest") => _ = digest::mutate(&mut file.content, rng),
        _ if file.content.starts_with(b"SQLite") => _ = database::mutate(&mut file.content, rng),
        _ if is_protobuf(file) => protobuf::mutate(&mut file.content, rng),
        // Ids and times must often agree across files for a run to merge.
        8..20 => {
            if let Some(shift) = text::Shift::of_some_number(&file.content, rng) {
                bundle.files.iter_mut().for_each(|file| shift.apply(&mut file.content));
            }
        }
        _ => text::mutate(&mut file.content, rng),
    }
}

/// Moves a part of one of `donor`'s files into one of `bundle`'s.
pub fn cross(bundle: &mut Bundle, donor: &Bundle, wanted: &[&str], seed: u32) {
    let rng = &mut Rng::with_seed(seed.into());
    // libFuzzer picks this as often as `mutate`, which finds more.
    if rng.bool() {
        return mutate(bundle, wanted, rng.u32(..));
    }
    let kind = [wanted[rng.usize(..wanted.len())]];
    let (Some(to), Some(from)) = (choose(bundle, &kind, rng), choose(donor, &kind, rng)) else {
        return mutate(bundle, wanted, rng.u32(..));
    };
    if bundle.files[to].content.contains(&0) && !is_protobuf(&bundle.files[to]) {
        return mutate(bundle, wanted, rng.u32(..));
    }
    let graft = if is_protobuf(&bundle.files[to]) { protobuf::graft } else { text::graft };
    graft(&mut bundle.files[to].content, &donor.files[from].content, rng);
}

fn choose(bundle: &Bundle, wanted: &[&str], rng: &mut Rng) -> Option<usize> {
    let is_wanted = |at: &usize| wanted.iter().any(|part| bundle.files[*at].path.contains(part));
    rng.choice((0..bundle.files.len()).filter(is_wanted).collect::<Vec<_>>())
}

fn is_protobuf(file: &File) -> bool {
    file.path.ends_with(".pb")
}

/// One of libFuzzer's own mutations, which know the dictionary and what the code compares with.
fn scramble(bytes: &mut Vec<u8>) {
    let (size, most) = (bytes.len(), bytes.len() + 64);
    bytes.resize(most, 0);
    let size = libfuzzer_sys::fuzzer_mutate(bytes, size, most);
    bytes.truncate(size);
}
