//! What each communication operation guarantees, whichever library ran it.
//!
//! A guarantee must follow from data dependence, not from how a library happens to behave: a rank
//! cannot finish before the ranks whose data it needs have started.

/// A collective operation, or one end of a transfer between two ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Operation {
    /// Every member gets the sum of all members' data.
    AllReduce,
    /// Every member gets a share from every member.
    AllGather,
    /// Every member gets its share of the sum.
    ReduceScatter,
    /// Every member sends a share of its own to every member.
    AllToAll,
    /// Every member waits for all, and no data moves.
    Barrier,
    /// Every member gets the root's data.
    Broadcast,
    /// Every member gets its share of the root's data.
    Scatter,
    /// The root gets a share from every member.
    Gather,
    /// The root gets the sum.
    Reduce,
    /// The sending end of a transfer.
    #[strum(serialize = "send_recv")]
    Send,
    /// The receiving end of a transfer.
    #[strum(serialize = "send_recv")]
    Receive,
}

/// One member's part in an operation. No member that waits ends before all that send have started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role {
    /// Whether other members need its data.
    pub sends: bool,
    /// Whether it needs other members' data.
    pub waits: bool,
}

impl Operation {
    /// The role of a member, or `None` if that depends on a root that is not known.
    pub fn role(self, is_root: Option<bool>) -> Option<Role> {
        let one_way = |sends: bool| Role { sends, waits: !sends };
        match self {
            Self::Broadcast | Self::Scatter => is_root.map(one_way),
            Self::Gather | Self::Reduce => is_root.map(|is_root| one_way(!is_root)),
            Self::Send | Self::Receive => Some(one_way(self == Self::Send)),
            _ => Some(Role { sends: true, waits: true }),
        }
    }

    /// Whether every member needs every other, so that all leave at about the same time.
    pub fn is_barrier(self) -> bool {
        self.role(None).is_some_and(|role| role.sends && role.waits)
    }

    /// Whether it is one end of a transfer between two ranks.
    pub fn is_transfer(self) -> bool {
        matches!(self, Self::Send | Self::Receive)
    }

    /// Its name in reports, which is the same at both ends of a transfer.
    pub fn name(self) -> &'static str {
        self.into()
    }
}
