//! A capture's clock, and the evidence that ties it to its host's.

use swimlane_clock::{Anchor, Rate};
use swimlane_model::{Anchors, Calibration, ClockKind, Order, OwnClock, Statement, Uncalibrated};

use super::notes::phrase;
use super::{Checked, MISSING_FIELD, OUT_OF_RANGE, StoredSpan, numbered, ticks};

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct StoredClock {
    #[prost(uint32, tag = "1")]
    kind: u32,
    #[prost(uint64, tag = "2")]
    hz: u64,
    #[prost(uint64, tag = "3")]
    imprecision: u64,
    #[prost(message, optional, tag = "4")]
    extent: Option<StoredSpan>,
    #[prost(message, optional, tag = "5")]
    anchors: Option<StoredAnchors>,
    #[prost(message, repeated, tag = "6")]
    statements: Vec<StoredStatement>,
    #[prost(message, optional, tag = "7")]
    problem: Option<StoredProblem>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredAnchors {
    #[prost(message, repeated, tag = "1")]
    opening: Vec<StoredAnchor>,
    #[prost(message, repeated, tag = "2")]
    closing: Vec<StoredAnchor>,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredAnchor {
    #[prost(message, required, tag = "1")]
    host: StoredSpan,
    #[prost(message, required, tag = "2")]
    device: StoredSpan,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredStatement {
    #[prost(sint64, tag = "1")]
    host: i64,
    #[prost(sint64, tag = "2")]
    own: i64,
    #[prost(uint32, tag = "3")]
    order: u32,
    #[prost(string, tag = "4")]
    method: String,
    #[prost(string, tag = "5")]
    claim: String,
}

#[derive(Clone, PartialEq, prost::Message)]
struct StoredProblem {
    #[prost(string, tag = "1")]
    cause: String,
    #[prost(string, tag = "2")]
    remedy: String,
    #[prost(bool, tag = "3")]
    alone_only: bool,
}

numbered!(kind_number, clock_kind, ClockKind { Counter = 0, Wall = 1 });
numbered!(order_number, order, Order { HostFirst = 0, OwnFirst = 1 });

impl StoredClock {
    pub(super) fn of(clock: &OwnClock) -> Self {
        // A clock's steps are found only when ranks are merged.
        let OwnClock { kind, rate, imprecision, extent, calibration, steps: _ } = clock;
        let Calibration { anchors, statements, problem } = calibration;
        let anchor = |&Anchor { host, device }: &Anchor| StoredAnchor {
            host: StoredSpan::of(host),
            device: StoredSpan::of(device),
        };
        let statement = |Statement { host, own, order, method, claim }| StoredStatement {
            host: host.0,
            own: own.0,
            order: order_number(order).into(),
            method: method.to_owned(),
            claim,
        };
        let store_problem = |Uncalibrated { cause, remedy, alone_only }| StoredProblem {
            cause,
            remedy,
            alone_only,
        };
        Self {
            kind: kind_number(*kind).into(),
            hz: rate.hz(),
            imprecision: imprecision.unsigned_abs(),
            extent: extent.map(StoredSpan::of),
            anchors: anchors.as_ref().map(|Anchors { opening, closing }| StoredAnchors {
                opening: opening.iter().map(anchor).collect(),
                closing: closing.iter().map(anchor).collect(),
            }),
            statements: statements.iter().cloned().map(statement).collect(),
            problem: problem.clone().map(store_problem),
        }
    }

    pub(super) fn restore(self) -> Checked<OwnClock> {
        let anchor = |it: &StoredAnchor| {
            Ok(Anchor { host: it.host.restore()?, device: it.device.restore()? })
        };
        let group = |stored: &[StoredAnchor]| stored.iter().map(anchor).collect::<Checked<_>>();
        let anchors = |it: StoredAnchors| {
            Ok(Anchors { opening: group(&it.opening)?, closing: group(&it.closing)? })
        };
        let statement = |it: StoredStatement| {
            Ok(Statement {
                host: ticks(it.host)?,
                own: ticks(it.own)?,
                order: order(it.order)?,
                method: phrase(&it.method),
                claim: it.claim,
            })
        };
        let problem = |StoredProblem { cause, remedy, alone_only }| Uncalibrated {
            cause,
            remedy,
            alone_only,
        };
        Ok(OwnClock {
            kind: clock_kind(self.kind)?,
            rate: Rate::from_hz(self.hz).ok_or(MISSING_FIELD)?,
            imprecision: ticks(self.imprecision.try_into().map_err(|_| OUT_OF_RANGE)?)?.0,
            extent: self.extent.map(StoredSpan::restore).transpose()?,
            calibration: Calibration {
                anchors: self.anchors.map(anchors).transpose()?,
                statements: self.statements.into_iter().map(statement).collect::<Checked<_>>()?,
                problem: self.problem.map(problem),
            },
            steps: Vec::new(),
        })
    }
}
