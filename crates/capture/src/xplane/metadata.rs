//! A plane's metadata, which gives its events their names and stats.

use rustc_hash::FxHashMap;
use swimlane_model::{Args, ArgsId, Strings, Sym, Value};

use super::wire::{Metadata, Plane, Stat, StatValue, text};

/// Real metadata has about 15. Each event repeats them, so the number must be bounded.
pub(super) const MAX_SHARED_STATS: usize = 256;

/// The stats that mean something to this reader.
#[derive(Clone, Copy, Default)]
pub(super) struct KnownStats {
    pub(super) hlo_op: Option<Sym>,
    pub(super) hlo_module: Option<Sym>,
    pub(super) hlo_category: Option<Sym>,
    pub(super) program: Option<u64>,
    pub(super) run: Option<u64>,
    pub(super) device: Option<u64>,
    pub(super) replica: Option<u64>,
    pub(super) partition: Option<u64>,
    pub(super) correlation: Option<u64>,
    pub(super) producer: Option<u64>,
    pub(super) producer_type: Option<u64>,
    pub(super) consumer: Option<u64>,
    pub(super) consumer_type: Option<u64>,
    pub(super) counter_value: Option<f64>,
}

/// Where a stat's value goes in the [`KnownStats`].
#[derive(Clone, Copy)]
enum StatSlot {
    None,
    Text(fn(&mut KnownStats) -> &mut Option<Sym>),
    Id(fn(&mut KnownStats) -> &mut Option<u64>),
    CounterValue,
}

impl StatSlot {
    fn of(stat: &str) -> Self {
        match stat {
            "hlo_op" => Self::Text(|known| &mut known.hlo_op),
            "hlo_module" => Self::Text(|known| &mut known.hlo_module),
            "hlo_category" => Self::Text(|known| &mut known.hlo_category),
            "program_id" => Self::Id(|known| &mut known.program),
            "run_id" => Self::Id(|known| &mut known.run),
            "device_ordinal" => Self::Id(|known| &mut known.device),
            "replica" | "replica_id" => Self::Id(|known| &mut known.replica),
            "partition" => Self::Id(|known| &mut known.partition),
            "correlation_id" => Self::Id(|known| &mut known.correlation),
            "_p" => Self::Id(|known| &mut known.producer),
            "_pt" => Self::Id(|known| &mut known.producer_type),
            "_c" => Self::Id(|known| &mut known.consumer),
            "_ct" => Self::Id(|known| &mut known.consumer_type),
            "counter_value" => Self::CounterValue,
            _ => Self::None,
        }
    }
}

struct StatName {
    name: Sym,
    slot: StatSlot,
    /// The profiler's own bookkeeping, which is of no use as an argument.
    is_internal: bool,
}

/// The stat names of one plane.
pub(super) struct StatNames {
    by_id: FxHashMap<u64, StatName>,
    keep_args: bool,
}

impl StatNames {
    pub(super) fn new(plane: &Plane, strings: &mut Strings, keep_args: bool) -> Self {
        let by_id = plane.stat_metadata.iter().map(|entry| {
            let name = text(&entry.value.name);
            let is_internal = matches!(&*name, "_p" | "_pt" | "_c" | "_ct" | "_r" | "_a");
            let (name, slot) = (strings.intern(&name), StatSlot::of(&name));
            (entry.key, StatName { name, slot, is_internal })
        });
        Self { by_id: by_id.collect(), keep_args }
    }

    /// Adds `stats` to `known` and to `args`. Without `keep_args`, only numbers are added to `args`.
    pub(super) fn read(
        &self,
        stats: &[Stat],
        strings: &mut Strings,
        known: &mut KnownStats,
        args: &mut Vec<(Sym, Value)>,
    ) {
        for stat in stats {
            let (Some(stat_name), Some(stored)) = (self.by_id.get(&stat.metadata_id), &stat.value)
            else {
                continue;
            };
            let wants_text = self.keep_args || matches!(stat_name.slot, StatSlot::Text(_));
            let value = self.value(stored, wants_text.then_some(&mut *strings));
            match (stat_name.slot, value) {
                (StatSlot::Text(slot), Some(Value::Text(name))) => *slot(known) = Some(name),
                (StatSlot::Id(slot), _) => *slot(known) = stored.id(),
                (StatSlot::CounterValue, Some(value)) => known.counter_value = number(value),
                _ => {}
            }
            args.extend(
                value.filter(|_| !stat_name.is_internal).map(|value| (stat_name.name, value)),
            );
        }
    }

    fn value(&self, stored: &StatValue, strings: Option<&mut Strings>) -> Option<Value> {
        Some(match stored {
            StatValue::Real(value) => Value::Real(*value),
            StatValue::Uint(value) => Value::Uint(*value),
            StatValue::Int(value) => Value::Int(*value),
            StatValue::Ref(id) => Value::Text(self.by_id.get(id)?.name),
            StatValue::Text(bytes) => Value::Text(strings?.intern(&text(bytes))),
            StatValue::Blob(bytes) | StatValue::Gzipped(bytes) => {
                Value::Text(strings?.intern(&format!("({} bytes)", bytes.len())))
            }
        })
    }
}

/// A value that a counter can show.
pub(super) fn number(value: Value) -> Option<f64> {
    match value {
        Value::Int(value) => Some(value as f64),
        Value::Uint(value) => Some(value as f64),
        Value::Real(value) => value.is_finite().then_some(value),
        Value::Bool(_) | Value::Text(_) => None,
    }
}

/// What all events with one metadata id share.
#[derive(Default)]
pub(super) struct EventType {
    /// The short name.
    pub(super) name: Sym,
    /// The full name, which for a TPU op is its HLO instruction.
    pub(super) long_name: Sym,
    pub(super) known: KnownStats,
    pub(super) args: Vec<(Sym, Value)>,
    /// The same arguments, stored once for the events that add none.
    pub(super) stored_args: ArgsId,
}

impl EventType {
    pub(super) fn new(
        metadata: &Metadata,
        names: &StatNames,
        strings: &mut Strings,
        store: &mut Args,
    ) -> Self {
        let long_name = strings.intern(&text(&metadata.name));
        let mut event_type = Self { name: long_name, long_name, ..Self::default() };
        if !metadata.display_name.is_empty() && metadata.display_name != metadata.name {
            event_type.name = strings.intern(&text(&metadata.display_name));
            event_type.args.push((strings.intern("long_name"), Value::Text(long_name)));
        }
        names.read(&metadata.stats, strings, &mut event_type.known, &mut event_type.args);
        if names.keep_args {
            event_type.stored_args = store.add(event_type.args.iter().copied());
        }
        event_type
    }
}
