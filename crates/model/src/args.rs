//! The arguments of all slices, as typed columns.

use super::Sym;

/// The value of an argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A truth value.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An unsigned integer, such as a 64-bit id.
    Uint(u64),
    /// A real number.
    Real(f64),
    /// Text. Lists and objects are kept as their JSON.
    Text(Sym),
}

/// One list of arguments in a capture's [`Args`]. The default is the empty list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ArgsId(u32);

#[derive(Clone, Copy, Debug)]
enum Kind {
    Bool,
    Int,
    Uint,
    Real,
    Text,
}

/// Lists of (name, value), at 13 bytes an argument.
#[derive(Debug)]
pub struct Args {
    /// List `i` is rows `offsets[i]..offsets[i + 1]` of the columns.
    offsets: Vec<usize>,
    names: Vec<Sym>,
    kinds: Vec<Kind>,
    bits: Vec<u64>,
}

impl Args {
    /// Stores a list. Many slices may share it.
    pub fn add(&mut self, list: impl IntoIterator<Item = (Sym, Value)>) -> ArgsId {
        let start = self.names.len();
        for (name, value) in list {
            let (kind, bits) = match value {
                Value::Bool(value) => (Kind::Bool, value.into()),
                Value::Int(value) => (Kind::Int, value.cast_unsigned()),
                Value::Uint(value) => (Kind::Uint, value),
                Value::Real(value) => (Kind::Real, value.to_bits()),
                Value::Text(value) => (Kind::Text, value.0.into()),
            };
            self.names.push(name);
            self.kinds.push(kind);
            self.bits.push(bits);
        }
        if self.names.len() == start {
            return ArgsId::default();
        }
        self.offsets.push(self.names.len());
        ArgsId(u32::try_from(self.offsets.len() - 2).unwrap_or_default())
    }

    /// The list `id`, in the order in which it was given.
    pub fn get(&self, id: ArgsId) -> impl ExactSizeIterator<Item = (Sym, Value)> + '_ {
        let list = id.0 as usize;
        (self.offsets[list]..self.offsets[list + 1]).map(|row| {
            let bits = self.bits[row];
            let value = match self.kinds[row] {
                Kind::Bool => Value::Bool(bits != 0),
                Kind::Int => Value::Int(bits.cast_signed()),
                Kind::Uint => Value::Uint(bits),
                Kind::Real => Value::Real(f64::from_bits(bits)),
                Kind::Text => Value::Text(Sym(u32::try_from(bits).unwrap_or_default())),
            };
            (self.names[row], value)
        })
    }
}

impl Default for Args {
    fn default() -> Self {
        Self { offsets: vec![0, 0], names: Vec::new(), kinds: Vec::new(), bits: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_come_back_as_they_were_stored() {
        let list = [
            Value::Bool(true),
            Value::Int(i64::MIN),
            Value::Uint(u64::MAX),
            Value::Real(-0.25),
            Value::Text(Sym(7)),
        ]
        .map(|value| (Sym(3), value));
        let mut args = Args::default();
        let (first, empty, second) = (args.add(list), args.add([]), args.add([list[1]]));
        assert_eq!(args.get(first).collect::<Vec<_>>(), list);
        assert_eq!((empty, args.get(empty).len()), (ArgsId::default(), 0));
        assert_eq!(args.get(second).collect::<Vec<_>>(), [list[1]]);
    }
}
