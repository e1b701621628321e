//! Chooses one legal place for every clock.
//!
//! 1. Wall clocks stay where they are if they can, and anchors give a clock its slope.
//! 2. The clocks of each component that links tie together are placed against each other
//!    ([`linked`]).
//! 3. Each component, which may be a lone clock, is shifted as a whole ([`shift`]).
//! 4. Whatever still breaks a statement is moved until it does not ([`project`]).
//! 5. The time of each point becomes a curve with few corners ([`simplify`]).
//!
//! No bound depends on these choices. A poor choice only makes the bound wider.

mod draft;
mod linked;
mod project;
mod shift;
mod simplify;

use self::draft::Draft;
use crate::components::Components;
use crate::graph::Graph;
use crate::mapping::{Mapping, Placement};
use crate::statement::Origin;

pub(crate) fn place(graph: &Graph) -> Placement {
    let mut draft = Draft::new(graph);
    let origins = || graph.chains.iter().map(|chain| chain.origin);
    if origins().any(|origin| origin == Origin::Wall) && !draft.can_keep_fixed() {
        draft.is_fixed = origins().map(|origin| origin == Origin::Reference).collect();
    }
    for clock in graph.clocks() {
        draft.set(clock, &draft.own_curve(clock));
    }
    let components = Components::new(graph, |hub| hub.is_link, None);
    linked::align(&mut draft, &components);
    shift::shift_components(&mut draft, &components);
    draft.project(None);
    let mapping = |clock: usize| {
        let curve = simplify::curve(&graph.nominal[clock], &draft.times[graph.points(clock)]);
        Mapping::new(graph.chains[clock].scale, curve)
    };
    Placement { mappings: graph.clocks().map(mapping).collect() }
}
