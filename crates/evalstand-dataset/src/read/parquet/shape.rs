//! [`Node`]: how the leaf columns of a Parquet file make lists and objects.

use std::ops::Range;

use evalstand_core::value::{self, Object, Value};
use parquet::basic::{ConvertedType, Repetition};
use parquet::schema::types::Type;

use super::broken;
use super::column::{Column, spend};
use crate::error::ErrorKind;
use crate::limits;

/// The least that an item of a list takes as text.
const ITEM_BYTES: usize = 2;

pub(super) struct Node {
    /// The definition level below which it is null.
    present: i16,
    leaves: Range<usize>,
    shape: Shape,
}

enum Shape {
    Leaf,
    Struct(Vec<(String, Node)>),
    /// With the repetition level of its items.
    List(Box<Node>, i16),
    /// A list of keys with their values.
    Map(Box<Node>),
}

#[derive(Clone, Copy, Default)]
struct Levels {
    definition: i16,
    repetition: i16,
    depth: usize,
}

/// The columns of a file as its user sees them.
pub(super) fn fields(schema: &Type) -> Result<Vec<(String, Node)>, ErrorKind> {
    children(schema, Levels::default(), &mut 0)
}

fn children(group: &Type, levels: Levels, leaf: &mut usize) -> Result<Vec<(String, Node)>, ErrorKind> {
    let mut fields: Vec<(String, Node)> = Vec::new();
    for field in group.get_fields() {
        if fields.iter().any(|(name, _)| name == field.name()) {
            return Err(ErrorKind::DuplicateColumn(field.name().into()));
        }
        fields.push((field.name().into(), Node::new(field, levels, leaf)?));
    }
    if fields.is_empty() { Err(broken(format!("`{}` has no columns", group.name()))) } else { Ok(fields) }
}

impl Node {
    fn new(field: &Type, above: Levels, leaf: &mut usize) -> Result<Self, ErrorKind> {
        let (info, first) = (field.get_basic_info(), *leaf);
        let is_repeated = info.repetition() == Repetition::REPEATED;
        let levels = Levels {
            definition: above.definition + i16::from(info.repetition() != Repetition::REQUIRED),
            repetition: above.repetition + i16::from(is_repeated),
            // The repeated group inside a list is no level of the value.
            depth: above.depth + usize::from(!is_repeated || above.repetition as usize >= above.depth),
        };
        if levels.depth > limits::NESTING {
            return Err(ErrorKind::TooDeep);
        }
        let shape = if field.is_primitive() {
            *leaf += 1;
            Shape::Leaf
        } else {
            Shape::of_group(info.converted_type(), children(field, levels, leaf)?)
        };
        let node = Self { present: levels.definition, leaves: first..*leaf, shape };
        if !is_repeated {
            return Ok(node);
        }
        let shape = Shape::List(node.into(), levels.repetition);
        Ok(Self { present: above.definition, leaves: first..*leaf, shape })
    }

    /// The next value, whose size is taken from `room`.
    pub fn read(&self, columns: &mut [Column], room: &mut usize) -> Result<Value, ErrorKind> {
        let first = self.leaves.start;
        let definition = columns[first].definition()?;
        let mut skip = |value| {
            columns[self.leaves.clone()].iter_mut().for_each(Column::skip);
            Ok(value)
        };
        match &self.shape {
            _ if definition < self.present => skip(Value::Null),
            Shape::List(..) if definition == self.present => skip(Value::Array(Vec::new())),
            Shape::Leaf => columns[first].take(room),
            Shape::Struct(fields) => {
                let entry = |(name, field): &(String, Self)| {
                    spend(room, name.len())?;
                    Ok((name.clone(), field.read(columns, room)?))
                };
                fields.iter().map(entry).collect()
            }
            Shape::List(item, repetition) => {
                let mut items = Vec::new();
                while items.is_empty() || columns[first].repetition() >= *repetition {
                    spend(room, ITEM_BYTES)?;
                    items.push(item.read(columns, room)?);
                }
                Ok(items.into())
            }
            Shape::Map(pairs) => object(pairs.read(columns, room)?),
        }
    }
}

impl Shape {
    fn of_group(kind: ConvertedType, mut fields: Vec<(String, Node)>) -> Self {
        let is_wrapper =
            matches!(kind, ConvertedType::LIST | ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE)
                && matches!(fields[..], [(_, Node { shape: Self::List(..), .. })]);
        if !is_wrapper {
            return Self::Struct(fields);
        }
        let (name, mut list) = fields.remove(0);
        if kind != ConvertedType::LIST {
            return Self::Map(list.into());
        }
        // Each item is wrapped in a group of its own, except under the names that older writers used.
        if let Self::List(item, _) = &mut list.shape
            && let Self::Struct(inner) = &mut item.shape
            && inner.len() == 1
            && name != "array"
            && !name.ends_with("_tuple")
        {
            **item = inner.remove(0).1;
        }
        list.shape
    }
}

fn object(mut pairs: Value) -> Result<Value, ErrorKind> {
    let mut object = Object::new();
    for pair in pairs.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        let mut parts = pair.values_mut().map(Value::take);
        let key = value::display(&parts.next().unwrap_or_default()).into_owned();
        if object.insert(key.clone(), parts.next().unwrap_or_default()).is_some() {
            return Err(ErrorKind::DuplicateKey(key));
        }
    }
    Ok(object.into())
}
