//! Interned strings in one buffer.

use std::hash::BuildHasher;
use std::ops::Index;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// A string of one capture's [`Strings`]. The default is the empty string.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sym(pub(crate) u32);

impl Sym {
    /// A number below [`Strings::count`], for indexing an array that runs parallel to the strings.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Each distinct string of a capture, once.
#[derive(Clone, Debug)]
pub struct Strings {
    text: String,
    /// String `i` is `text[offsets[i]..offsets[i + 1]]`.
    offsets: Vec<usize>,
    known: HashTable<Sym>,
}

impl Strings {
    /// The symbol of `string`, which is added if it is new.
    pub fn intern(&mut self, string: &str) -> Sym {
        if string.is_empty() {
            return Sym::default();
        }
        let hash = FxBuildHasher.hash_one(string);
        if let Some(&sym) = self.known.find(hash, |&sym| &self[sym] == string) {
            return sym;
        }
        let sym = Sym(u32::try_from(self.count()).unwrap_or(u32::MAX));
        self.text.push_str(string);
        self.offsets.push(self.text.len());
        let Self { text, offsets, known } = self;
        known.insert_unique(hash, sym, |&sym| FxBuildHasher.hash_one(resolve(text, offsets, sym)));
        sym
    }

    /// Makes room for `additional` strings, since growing the index means reading all again.
    pub fn reserve(&mut self, additional: usize) {
        let Self { text, offsets, known } = self;
        known.reserve(additional, |&sym| FxBuildHasher.hash_one(resolve(text, offsets, sym)));
    }

    /// How many strings there are, the empty one included.
    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Every string, in the order of [`Sym::index`].
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.offsets.windows(2).map(|ends| &self.text[ends[0]..ends[1]])
    }

    /// The length in bytes of the longest string.
    pub fn longest(&self) -> usize {
        self.offsets.windows(2).map(|ends| ends[1] - ends[0]).max().unwrap_or(0)
    }
}

fn resolve<'a>(text: &'a str, offsets: &[usize], sym: Sym) -> &'a str {
    &text[offsets[sym.index()]..offsets[sym.index() + 1]]
}

impl Default for Strings {
    fn default() -> Self {
        Self { text: String::new(), offsets: vec![0, 0], known: HashTable::new() }
    }
}

impl Index<Sym> for Strings {
    type Output = str;

    #[inline]
    fn index(&self, sym: Sym) -> &str {
        resolve(&self.text, &self.offsets, sym)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_strings_share_a_symbol() {
        let mut strings = Strings::default();
        let names: Vec<_> = (0..1000).map(|n| format!("kernel_{n}")).collect();
        let symbols: Vec<_> = names.iter().map(|name| strings.intern(name)).collect();
        for (name, &sym) in names.iter().zip(&symbols) {
            assert_eq!((strings.intern(name), &strings[sym]), (sym, name.as_str()));
        }
        assert_eq!(&strings[Sym::default()], "");
        assert_eq!(strings.count(), 1001);
    }
}
