//! `deps.json`: one rank's task graph. Of the tensors, only those that may be signals are kept.

use std::fmt;
use std::path::Path;

use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};

use crate::ReadError;
use crate::input::read_text;
use crate::json::parse_json;
use crate::simpler::content::number::Number;

#[derive(Deserialize)]
pub(crate) struct Graph {
    /// In the order of submission.
    #[serde(default)]
    pub(crate) tasks: Vec<Node>,
    /// A pair can repeat, and an end need not be among the tasks.
    pub(crate) edges: Vec<Edge>,
}

#[derive(Deserialize)]
pub(crate) struct Node {
    pub(crate) task_id: Number,
    kernel_ids: Option<[Number; 3]>,
    block_num: Option<Number>,
    #[serde(default, deserialize_with = "summed")]
    pub(crate) args: Arguments,
}

#[derive(Deserialize)]
pub(crate) struct Edge {
    pub(crate) pred: Number,
    pub(crate) succ: Number,
    source: Option<EdgeSource>,
    tensor_id: Option<Number>,
    #[serde(default, deserialize_with = "summed")]
    flags: Flags,
}

/// What an edge does: make its successor wait, keep its predecessor's output alive, or both.
#[derive(Default)]
struct Flags {
    wait: bool,
    retain: bool,
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Flag {
    Wait,
    Retain,
    #[serde(other)]
    Other,
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(field_identifier, rename_all = "lowercase")]
enum EdgeSource {
    Creator,
    #[serde(other)]
    Other,
}

/// What a task's tensor arguments say about communication.
#[derive(Default)]
pub(crate) struct Arguments {
    /// Whether any of them is more than an input.
    pub(crate) writes: bool,
    /// Those of type INT32, in order.
    pub(crate) integers: Vec<Argument>,
}

#[derive(Deserialize)]
pub(crate) struct Argument {
    #[serde(rename = "type")]
    access: Option<Access>,
    tensor_id: Option<Number>,
    dtype: Option<DataType>,
    #[serde(default, deserialize_with = "summed")]
    shape: Shape,
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(field_identifier, rename_all = "SCREAMING_SNAKE_CASE")]
enum Access {
    Input,
    /// A tensor that the task creates.
    Output,
    Inout,
    OutputExisting,
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize, PartialEq, Eq)]
#[serde(field_identifier, rename_all = "UPPERCASE")]
enum DataType {
    Int32,
    #[serde(other)]
    Other,
}

/// The number of dimensions, and the first two of them.
#[derive(Default)]
struct Shape(usize, [Number; 2]);

impl Graph {
    pub(super) fn read(path: &Path) -> Result<Self, ReadError> {
        parse_json(path, &read_text(path)?, "a task graph")
    }

    /// The tensors that some task created, and so no peer can know of. They may repeat.
    pub(crate) fn created(&self) -> impl Iterator<Item = u64> {
        let arguments = self.tasks.iter().flat_map(|task| &task.args.integers);
        let outputs = arguments.filter(|argument| argument.access == Some(Access::Output));
        let passed_on = self.edges.iter().filter(|edge| edge.source == Some(EdgeSource::Creator));
        (outputs.filter_map(|argument| argument.tensor_id))
            .chain(passed_on.filter_map(|edge| edge.tensor_id))
            .map(|id| id.0)
    }
}

impl Edge {
    /// Whether its successor has to wait. Files with no flags have only such edges.
    pub(crate) fn orders(&self) -> bool {
        self.flags.wait || !self.flags.retain
    }
}

impl Node {
    /// The func ids for a cluster's matrix core and its two vector cores, where the graph has them.
    pub(crate) fn kernels(&self) -> Option<[Option<u32>; 3]> {
        self.kernel_ids.map(|ids| ids.map(Number::small))
    }

    /// How many times each of its kernels runs, where the graph says.
    pub(crate) fn blocks(&self) -> Option<u32> {
        self.block_num.and_then(Number::small).map(|blocks| blocks.max(1))
    }
}

impl Argument {
    /// The (tensor, n) of an argument of shape [n, 1], which can hold a flag for each of n ranks.
    pub(crate) fn column(&self) -> Option<(u64, u32)> {
        let Shape(2, [rows, Number(1)]) = self.shape else { return None };
        Some((self.tensor_id?.0, rows.small().filter(|&rows| rows > 1)?))
    }

    /// The length of its first or second dimension.
    pub(crate) fn dimension(&self, index: usize) -> Option<u32> {
        self.shape.1.get(index).filter(|_| index < self.shape.0)?.small()
    }

    pub(crate) fn is_written(&self) -> bool {
        matches!(self.access, Some(Access::Output | Access::Inout | Access::OutputExisting))
    }
}

/// A value that is summed up from a list, one item at a time and without keeping the list.
trait FromItems: Default {
    type Item: for<'de> Deserialize<'de>;

    fn add(&mut self, item: Self::Item);
}

impl FromItems for Arguments {
    type Item = Argument;

    fn add(&mut self, argument: Argument) {
        self.writes |= argument.access != Some(Access::Input);
        if argument.dtype == Some(DataType::Int32) {
            self.integers.push(argument);
        }
    }
}

impl FromItems for Flags {
    type Item = Flag;

    fn add(&mut self, flag: Flag) {
        self.wait |= flag == Flag::Wait;
        self.retain |= flag == Flag::Retain;
    }
}

impl FromItems for Shape {
    type Item = Number;

    fn add(&mut self, length: Number) {
        if let Some(dimension) = self.1.get_mut(self.0) {
            *dimension = length;
        }
        self.0 += 1;
    }
}

fn summed<'de, D: Deserializer<'de>, T: FromItems>(list: D) -> Result<T, D::Error> {
    list.deserialize_any(Summing(T::default()))
}

struct Summing<T>(T);

impl<'de, T: FromItems> Visitor<'de> for Summing<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_unit<E>(self) -> Result<T, E> {
        Ok(self.0)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<T, A::Error> {
        while let Some(item) = list.next_element()? {
            self.0.add(item);
        }
        Ok(self.0)
    }
}
