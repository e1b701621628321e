//! `deps.json`: one rank's task graph on one line, with 64-bit values as strings.

use std::io::{self, Write};

use super::Schema;
use super::program::{IntTensor, Task, Unit, task_id};
use super::setup::Setup;
use crate::dice::Dice;
use crate::text::list;

pub(super) fn write<W: Write>(out: &mut W, setup: &Setup, rank: usize) -> io::Result<()> {
    let tasks: Vec<_> = setup.program.tasks().collect();
    // Addresses are local to a card, so equal tensors have different ids on different ranks.
    let graph = GraphWriter { setup, tasks: &tasks, dice: setup.dice.of("tensor").at(rank) };
    write!(out, "{{")?;
    if setup.job.schema == Schema::New {
        write!(out, r#""runtime":"tensormap_and_ringbuffer","#)?;
    }
    write!(out, r#""tasks":["#)?;
    list(out, 0..tasks.len(), ",", |out, task| graph.write_task(out, task))?;
    write!(out, r#"],"tensors":["#)?;
    list(out, graph.tensors(), ",", write_tensor)?;
    write!(out, r#"],"edges":["#)?;
    let edges =
        (0..tasks.len()).flat_map(|succ| graph.inputs(succ).map(move |input| (succ, input)));
    list(out, edges, ",", |out, (succ, input)| write_edge(out, succ, &input))?;
    writeln!(out, "]}}")
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Tensor {
    id: u64,
    dtype: &'static str,
    shape: [usize; 2],
    /// A task allocated it; otherwise it came from outside the graph.
    created: bool,
}

/// A predecessor, with the tensor that it passes on and that tensor's place among the arguments.
struct Input {
    pred: usize,
    arg: Option<(usize, Tensor)>,
}

struct GraphWriter<'a> {
    setup: &'a Setup<'a>,
    tasks: &'a [&'a Task],
    dice: Dice,
}

impl GraphWriter<'_> {
    fn data(&self, task: usize) -> Option<Tensor> {
        let id = self.dice.at(task).bits();
        (self.setup.job.data_tensors && self.tasks[task].reads.is_none()).then_some(Tensor {
            id,
            dtype: "BFLOAT16",
            shape: [256, 4096],
            created: true,
        })
    }

    /// The flag that a task writes.
    fn flag(&self, task: usize) -> Option<Tensor> {
        let job = self.setup.job;
        let (dice, shape, created) = match self.tasks[task].writes? {
            IntTensor::Signal(link) => {
                (self.dice.of("signal").at(link), [job.group_size(), 1], false)
            }
            IntTensor::BlockTable => (self.dice.of("table"), [16, 64], false),
            IntTensor::ExpertCounts => (self.dice.of("counts").at(task), [job.ranks, 1], true),
        };
        Some(Tensor { id: dice.bits(), dtype: "INT32", shape, created })
    }

    fn inputs(&self, succ: usize) -> impl Iterator<Item = Input> {
        let task = self.tasks[succ];
        let mut args = 0..;
        task.after.iter().filter_map(move |&back| {
            let pred = succ.checked_sub(back)?;
            let tensor = match task.reads {
                Some(_) => self.flag(pred),
                None => self.data(pred),
            };
            Some(Input { pred, arg: tensor.and_then(|tensor| args.next().zip(Some(tensor))) })
        })
    }

    fn outputs(&self, task: usize) -> impl Iterator<Item = Tensor> {
        self.data(task).into_iter().chain(self.flag(task))
    }

    /// Every tensor once. The few that come from outside are written again in every step.
    fn tensors(&self) -> impl Iterator<Item = Tensor> {
        let mut outside = Vec::new();
        (0..self.tasks.len()).flat_map(|task| self.outputs(task)).filter(move |tensor| {
            let first_use = !tensor.created && !outside.contains(tensor);
            if first_use {
                outside.push(*tensor);
            }
            tensor.created || first_use
        })
    }

    fn write_task<W: Write>(&self, out: &mut W, index: usize) -> io::Result<()> {
        let Task { unit, func, blocks, .. } = *self.tasks[index];
        let id = task_id(index);
        write!(out, r#"{{"task_id":"{id}","scope":"auto","early_dispatch":false,"kernel_ids":"#)?;
        match unit {
            Unit::Aic => write!(out, "[{func},-1,-1]")?,
            Unit::Aiv => write!(out, "[-1,{func},-1]")?,
            Unit::Mix => write!(out, "[{func},{0},{0}]", func + 1)?,
        }
        write!(out, r#","block_num":{blocks},"args":["#)?;
        let inputs = self.inputs(index).filter_map(|input| input.arg).map(|(_, t)| ("INPUT", t));
        let outputs = self.outputs(index).map(|t| (if t.created { "OUTPUT" } else { "INOUT" }, t));
        list(out, inputs.chain(outputs).enumerate(), ",", |out, (idx, (access, tensor))| {
            let Tensor { id, dtype, .. } = tensor;
            write!(
                out,
                r#"{{"idx":{idx},"type":"{access}","tensor_id":"{id}","dtype":"{dtype}","#
            )?;
            write_view(out, "", tensor)?;
            write!(out, "}}")
        })?;
        write!(out, "]}}")
    }
}

fn write_tensor(out: &mut impl Write, tensor: Tensor) -> io::Result<()> {
    let Tensor { id, dtype, shape: [rows, columns], .. } = tensor;
    let (address, numel) = (0x12c0_0000_0000 + (id >> 40 << 9), rows * columns);
    write!(
        out,
        "{{\"tensor_id\":\"{id}\",\"buffer_addr\":\"{address}\",\"version\":0,\
         \"dtype\":\"{dtype}\",\"buffer_numel\":\"{numel}\"}}"
    )
}

fn write_edge(out: &mut impl Write, succ: usize, input: &Input) -> io::Result<()> {
    write!(out, r#"{{"pred":"{}","succ":"{}","#, task_id(input.pred), task_id(succ))?;
    let Some((arg, tensor)) = input.arg else {
        return write!(out, r#""arg":-1,"source":"explicit","flags":["wait"]}}"#);
    };
    let source = match tensor.created {
        true => r#""creator","flags":["wait","retain"]"#,
        false => r#""tensormap","flags":["wait"],"overlap":"covered""#,
    };
    let Tensor { id, dtype, .. } = tensor;
    write!(out, r#""arg":{arg},"source":{source},"tensor_id":"{id}","consumer_dtype":"{dtype}","#)?;
    write_view(out, "consumer_", tensor)?;
    if !tensor.created {
        write!(out, ",")?;
        write_view(out, "producer_", tensor)?;
    }
    write!(out, "}}")
}

/// The view of a whole, contiguous tensor.
fn write_view(out: &mut impl Write, side: &str, tensor: Tensor) -> io::Result<()> {
    let [rows, columns] = tensor.shape;
    write!(
        out,
        r#""{side}shape":[{rows},{columns}],"{side}start_offset":"0","{side}strides":[{columns},1]"#
    )
}
