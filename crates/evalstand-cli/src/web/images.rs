//! The pictures of an answer. Its texts have only their names, and it lists each once under `images`.

use evalstand::{Object, Value};
use evalstand_core::image::{self, Image};

/// The pictures in `values` as `data:` addresses, by name.
pub fn images_in<'a>(values: impl IntoIterator<Item = &'a Value>) -> Object {
    let (mut images, mut left) = (Object::new(), Vec::from_iter(values));
    while let Some(value) = left.pop() {
        match value {
            Value::String(text) => {
                for image in Image::all_in(text) {
                    images.entry(image.name()).or_insert_with(|| image.data_url().into());
                }
            }
            Value::Array(items) => left.extend(items),
            Value::Object(fields) => left.extend(fields.values()),
            _ => {}
        }
    }
    images
}

/// `value` with the name of each picture in its place.
pub fn named(value: Value) -> Value {
    match value {
        Value::String(text) => image::named(&text).into(),
        Value::Array(items) => items.into_iter().map(named).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, field)| (key, named(field))).collect(),
        other => other,
    }
}

/// The pictures of a report file. They have room of their own, so none takes that of a result.
pub struct Gallery {
    pub images: Object,
    room: usize,
}

impl Gallery {
    pub fn new(room: usize) -> Self {
        Self { images: Object::new(), room }
    }

    /// Takes in those of an answer's `images` that are new and fit.
    pub fn add(&mut self, images: Value) {
        let Value::Object(images) = images else { return };
        for (name, url) in images {
            let size = url.as_str().map_or(0, str::len);
            if size <= self.room && self.images.insert(name, url).is_none() {
                self.room -= size;
            }
        }
    }
}
