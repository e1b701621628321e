//! Process groups, as a trace describes them.

/// Kineto cuts a list of ranks after this many.
const MAX_LISTED_RANKS: usize = 30;
/// Some versions list no ranks for the whole job. Larger jobs are written so, since their files
/// would otherwise grow with the square of their ranks.
const MAX_CONFIGURED_RANKS: usize = 512;

/// A process group.
#[derive(Clone, Debug)]
pub(super) struct Group {
    /// PyTorch numbers the groups in the order in which they were made.
    pub(super) name: usize,
    pub(super) description: &'static str,
    pub(super) ranks: Vec<usize>,
}

impl Group {
    pub(super) fn world(ranks: usize) -> Self {
        Self { name: 0, description: "default_pg", ranks: (0..ranks).collect() }
    }

    /// Its entry in the header's `pg_config`.
    pub(super) fn config(&self) -> String {
        let Self { name, description, ranks } = self;
        let is_unlisted = *name == 0 && ranks.len() > MAX_CONFIGURED_RANKS;
        let listed = if is_unlisted { &[][..] } else { ranks };
        format!(
            "{{\"pg_name\": \"{name}\", \"pg_desc\": \"{description}\", \
             \"backend_config\": \"cuda:nccl\", \"pg_size\": {}, \"ranks\": {listed:?}}}",
            ranks.len()
        )
    }

    /// The arguments that a call's operator and its kernel share. They end in a comma.
    pub(super) fn args(&self, operation: &str, elements: [usize; 2], seq: Option<usize>) -> String {
        let (Self { name, description, ranks }, [given, taken]) = (self, elements);
        let mut listed = format!("{:?}", &ranks[..ranks.len().min(MAX_LISTED_RANKS)]);
        if ranks.len() > MAX_LISTED_RANKS {
            listed = listed.replace(']', ", ...]");
        }
        let seq = seq.map_or(String::new(), |seq| format!(r#""Seq": {seq}, "#));
        format!(
            "\"Collective name\": \"{operation}\", \"In msg nelems\": {given}, \
             \"Out msg nelems\": {taken}, \"Group size\": {}, \"dtype\": \"BFloat16\", \
             \"In split size\": \"[]\", \"Out split size\": \"[]\", \
             \"Process Group Name\": \"{name}\", \
             \"Process Group Description\": \"{description}\", \
             \"Process Group Ranks\": \"{listed}\", {seq}",
            ranks.len()
        )
    }
}
