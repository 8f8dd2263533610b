//! The rows of a YAML file.

use evalstand_core::value::Value;

use super::{Holds, Names, Record, choose_list};
use crate::error::{ErrorKind, Place, Result};
use crate::fields::describe;
use crate::limits;
use crate::yaml::{Content, Node, parse};

/// The rows, and the keys that were left out.
pub(super) fn document(
    text: &str,
    place: &Place,
) -> Result<(impl Iterator<Item = Result<Record>> + use<>, Vec<String>)> {
    super::refuse_code_fence(text, 1, place)?;
    let root = parse(text, place)?;
    let (list, left_out) = find_list(&root, place)?;
    Ok((records(list, place), left_out))
}

pub(super) fn records(list: &Node, place: &Place) -> impl Iterator<Item = Result<Record>> + use<> {
    let (items, place, mut names) = (list.items().to_vec(), place.clone(), Names::default());
    items.into_iter().map(move |item| {
        let line = item.line;
        let Content::Map(entries) = &*item.content else {
            return Err(place.at(line).error(ErrorKind::NotAnObject(describe(&item.to_value()))));
        };
        if item.size > limits::ROW_BYTES {
            return Err(place.at(line).error(ErrorKind::RowTooLarge));
        }
        if !names.iter().eq(entries.iter().map(|(key, _)| key.text())) {
            names = entries.iter().map(|(key, _)| key.text().into()).collect();
        }
        let values: Vec<Value> = entries.iter().map(|(_, value)| value.to_value()).collect();
        Ok(Record { line, names: names.clone(), values })
    })
}

/// The list of cases, or the null that stands where it will be; and the keys that are left out.
pub(crate) fn find_list<'a>(root: &'a Node, place: &Place) -> Result<(&'a Node, Vec<String>)> {
    match &*root.content {
        Content::Map(entries) => {
            let keys: Vec<_> = entries.iter().map(|(key, value)| (key.text(), holds(value))).collect();
            let (at, left_out) = choose_list(&keys).map_err(|kind| place.error(kind))?;
            Ok((&entries[at].1, left_out))
        }
        Content::Scalar { .. } if !root.is_null() => Err(place.error(ErrorKind::NoList)),
        _ => Ok((root, Vec::new())),
    }
}

fn holds(node: &Node) -> Holds {
    match &*node.content {
        Content::List(items) if items.is_empty() => Holds::EmptyList,
        Content::List(items) if items.iter().any(|item| matches!(*item.content, Content::Map(_))) => {
            Holds::Objects
        }
        Content::List(_) => Holds::OtherList,
        _ if node.is_null() => Holds::Nothing,
        _ => Holds::Other,
    }
}
