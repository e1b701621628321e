//! One field of all the rows of a table, in a form that compresses well.

use super::{Checked, Invalid, MISSING_FIELD};

#[derive(Clone, PartialEq, prost::Message)]
pub(super) struct Column {
    /// The values that there are, divided by `factor`.
    #[prost(sint64, repeated, tag = "1")]
    values: Vec<i64>,
    /// What they have in common, such as 1000 for times that were recorded in microseconds.
    #[prost(sint64, tag = "2")]
    factor: i64,
    /// Whether each row has a value. It is empty if all have, or none has.
    #[prost(bool, repeated, tag = "3")]
    present: Vec<bool>,
    /// If it is set, each value is the step from the one before, and the first is that from this.
    #[prost(sint64, optional, tag = "4")]
    origin: Option<i64>,
}

impl Column {
    /// The `field` of each of `rows`, for values that are small or often repeated.
    pub(super) fn of<R, V: Into<Option<i64>>>(rows: &[R], field: impl Fn(&R) -> V) -> Option<Self> {
        Self::new(rows.iter().map(|row| field(row).into()).collect(), false)
    }

    /// The same for values that are near the one before, such as times.
    pub(super) fn of_steps<R, V: Into<Option<i64>>>(
        rows: &[R],
        field: impl Fn(&R) -> V,
    ) -> Option<Self> {
        Self::new(rows.iter().map(|row| field(row).into()).collect(), true)
    }

    fn new(rows: Vec<Option<i64>>, in_steps: bool) -> Option<Self> {
        let mut values = Vec::from_iter(rows.iter().copied().flatten());
        let origin = Some(*values.first()?).filter(|_| in_steps);
        if let Some(mut before) = origin {
            values
                .iter_mut()
                .for_each(|it| *it = it.wrapping_sub(std::mem::replace(&mut before, *it)));
        }
        let divisor =
            values.iter().fold(0, |divisor, it| common_divisor(divisor, it.unsigned_abs()));
        let factor = i64::try_from(divisor).unwrap_or(1).max(1);
        values.iter_mut().for_each(|value| *value /= factor);
        let has_gaps = values.len() < rows.len();
        let present = rows.iter().filter(|_| has_gaps).map(Option::is_some).collect();
        Some(Self { values, factor, present, origin })
    }

    /// The values of a column in which every row has one. Their number is that of the rows.
    pub(super) fn leading(column: Option<Self>) -> Vec<i64> {
        let Self { mut values, factor, origin, .. } = column.unwrap_or_default();
        let mut before = origin.unwrap_or(0);
        for value in &mut values {
            *value = value.wrapping_mul(factor).wrapping_add(before);
            before = if origin.is_some() { *value } else { 0 };
        }
        values
    }

    /// The values of `count` rows, each of which must have one.
    pub(super) fn required(column: Option<Self>, count: usize) -> Checked<Vec<i64>> {
        Self::optional(column, count)?.into_iter().collect::<Option<_>>().ok_or(MISSING_FIELD)
    }

    /// The values of `count` rows.
    pub(super) fn optional(column: Option<Self>, count: usize) -> Checked<Vec<Option<i64>>> {
        let Some(mut column) = column else { return Ok(vec![None; count]) };
        let mut present = std::mem::take(&mut column.present);
        if present.is_empty() {
            present = vec![true; count];
        }
        if present.len() != count || present.iter().filter(|&&it| it).count() != column.values.len()
        {
            return Err(Invalid("the columns of a table differ in length"));
        }
        let mut values = Self::leading(Some(column)).into_iter();
        let next_if = |is_there| if is_there { values.next() } else { None };
        Ok(present.into_iter().map(next_if).collect())
    }
}

fn common_divisor(a: u64, b: u64) -> u64 {
    if a == 0 { b } else { common_divisor(b % a, a) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn values_come_back_as_they_were_stored(
            rows in prop::collection::vec(prop::option::of(prop_oneof![
                any::<i64>(), Just(i64::MIN), Just(0), (-9..9_i64).prop_map(|it| it * 1000)
            ]), 0..6),
            in_steps: bool,
        ) {
            let column = Column::new(rows.clone(), in_steps);
            prop_assert_eq!(&Column::optional(column.clone(), rows.len()).unwrap(), &rows);
            prop_assert!(column.is_none() || Column::optional(column, rows.len() + 1).is_err());
        }
    }
}
