//! Mutations of JSON, TOML, logs and Python, by their numbers, words, items and lines.

use std::ops::Range;

use fastrand::Rng;

use super::{number, scramble};

type Piece = fn(&[u8], &mut Rng) -> Option<Range<usize>>;

const ODD_VALUES: &[&str] = &[
    "null",
    "true",
    "[]",
    "{}",
    "[[]]",
    "\"\"",
    "\"矩\\u001b\"",
    "-0.0",
    "0.5",
    "1e308",
    "-1e308",
    "1e-320",
    "1e18",
    "NaN",
];

pub(super) fn mutate(text: &mut Vec<u8>, rng: &mut Rng) {
    match rng.u8(..16) {
        0..6 => change_number(text, rng),
        6 | 7 => {
            if let Some(shift) = Shift::of_some_number(text, rng) {
                shift.apply(text);
            }
        }
        8 => {
            let odd = ODD_VALUES[rng.usize(..ODD_VALUES.len())];
            edit(text, digits, rng, |piece| *piece = odd.into());
        }
        9 => edit(text, word, rng, scramble),
        10 | 11 => edit(text, if rng.bool() { item } else { line }, rng, Vec::clear),
        12 => {
            let copies = if rng.u8(..8) == 0 { rng.usize(3..40) } else { 2 };
            edit(text, if rng.bool() { item } else { line }, rng, |it| *it = it.repeat(copies));
        }
        _ => graft(text, &text.clone(), rng),
    }
}

pub(super) fn change_number(text: &mut Vec<u8>, rng: &mut Rng) {
    if let Some(range) = digits(text, rng) {
        let new = number::another(value(&text[range.clone()]).unwrap_or_default(), rng);
        text.splice(range, new.to_string().into_bytes());
    }
}

/// Puts a piece of `donor` in the place of a piece of the same kind, or before it.
pub(super) fn graft(text: &mut Vec<u8>, donor: &[u8], rng: &mut Rng) {
    let pieces: [(Piece, bool); 5] =
        [(digits, false), (word, false), (word, false), (item, true), (line, true)];
    let (piece, insert) = pieces[rng.usize(..pieces.len())];
    if let Some((from, to)) = piece(donor, rng).zip(piece(text, rng)) {
        text.splice(if insert { to.start..to.start } else { to }, donor[from].iter().copied());
    }
}

/// Adds one amount to all the numbers in a range: it renames an id, or moves or stretches a clock.
pub(super) struct Shift {
    numbers: Range<i128>,
    by: i128,
}

impl Shift {
    pub(super) fn of_some_number(text: &[u8], rng: &mut Rng) -> Option<Self> {
        let old = value(&text[digits(text, rng)?])?;
        let numbers = [old..old + 1, old..old * 2, old / 2..old * 2][rng.usize(..3)].clone();
        Some(Self { numbers, by: number::another(old, rng) - old })
    }

    pub(super) fn apply(&self, text: &mut Vec<u8>) {
        let mut shifted = Vec::with_capacity(text.len());
        for run in text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            match value(run).filter(|old| self.numbers.contains(old)) {
                Some(old) => shifted.extend((old + self.by).to_string().bytes()),
                None => shifted.extend(run),
            }
        }
        *text = shifted;
    }
}

fn edit(text: &mut Vec<u8>, piece: Piece, rng: &mut Rng, change: impl FnOnce(&mut Vec<u8>)) {
    if let Some(range) = piece(text, rng) {
        let mut piece = text[range.clone()].to_vec();
        change(&mut piece);
        text.splice(range, piece);
    }
}

fn value(digits: &[u8]) -> Option<i128> {
    digits.first().filter(|first| first.is_ascii_digit())?;
    str::from_utf8(digits).ok()?.parse::<u64>().ok().map(i128::from)
}

fn digits(text: &[u8], rng: &mut Rng) -> Option<Range<usize>> {
    run_of(text, rng, |byte| byte.is_ascii_digit())
}

fn word(text: &[u8], rng: &mut Rng) -> Option<Range<usize>> {
    run_of(text, rng, |byte| !b"\"'=,{}[] \n".contains(&byte))
}

fn line(text: &[u8], rng: &mut Rng) -> Option<Range<usize>> {
    run_of(text, rng, |byte| byte != b'\n').map(|line| line.start..text.len().min(line.end + 1))
}

/// An element of a list or a member of an object, with the comma before it.
fn item(text: &[u8], rng: &mut Rng) -> Option<Range<usize>> {
    let start = run_of(text, rng, |byte| byte == b',')?.start;
    let mut depth = 0;
    let length = text[start + 1..].iter().position(|byte| {
        depth += i32::from(b"[{".contains(byte)) - i32::from(b"]}".contains(byte));
        depth < 0 || (depth == 0 && *byte == b',')
    })?;
    Some(start..start + 1 + length)
}

/// The first run of `wanted` bytes that reaches past a random place.
fn run_of(text: &[u8], rng: &mut Rng, wanted: impl Fn(u8) -> bool) -> Option<Range<usize>> {
    let from = rng.usize(..=text.len());
    let inside = (from..text.len()).chain(0..from).find(|&at| wanted(text[at]))?;
    let before = text[..inside].iter().rev().take_while(|&&byte| wanted(byte)).count();
    let after = text[inside..].iter().take_while(|&&byte| wanted(byte)).count();
    Some(inside - before..inside + after)
}
