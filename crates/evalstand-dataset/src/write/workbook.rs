//! Appends a row to a workbook. Only the sheet and its table change; other parts are copied as they are.

use std::collections::HashMap;
use std::io::{Cursor, Read, Write};

use quick_xml::escape::escape;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::refusal;
use super::row::NewRow;
use super::sheet_xml::{self, elements};
use crate::error::{Error, Result};
use crate::layout::Columns;
use crate::read::sheet::{MAX_COLUMNS, MAX_ROWS, Table, broken};
use crate::source::Source;

const MAX_CELL_LENGTH: usize = 32_767;
const SCHEMAS: &str = "http://schemas.openxmlformats.org";

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

pub(super) fn append(bytes: &[u8], row: &NewRow, source: &Source, columns: &Columns) -> Result<Vec<u8>> {
    let table = Table::open(bytes, source, columns)?;
    let new = row.cells(table.header.as_ref());
    let header_line = table.header.as_ref().map_or(1, |header| header.line);
    let line = 1 + table.rows.iter().flatten().last().map_or(header_line, |row| row.line);
    let is_too_long = new.cells.iter().any(|(_, text)| text.encode_utf16().count() > MAX_CELL_LENGTH);
    if is_too_long || line > MAX_ROWS || new.width > MAX_COLUMNS {
        return Err(refusal(format!(
            "a sheet holds {MAX_ROWS} rows, and a cell {MAX_CELL_LENGTH} characters; use a .jsonl file"
        )));
    }

    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(broken)?;
    if archive.file_names().flatten().any(|name| name.starts_with("_xmlsignatures/")) {
        return Err(refusal("a new row would break the workbook's signature; add the case by hand"));
    }
    let path = sheet_path(&mut archive, table.place.sheet.as_deref().unwrap_or_default())?;
    let mut sheet = read_part(&mut archive, &path)?;
    if !new.names.is_empty() {
        sheet = sheet_xml::set_cells(&sheet, header_line, &new.names)?;
    }
    sheet = sheet_xml::set_cells(&sheet, line, &new.cells)?;
    sheet = sheet_xml::cover(&sheet, new.width, line)?;
    let mut edited = HashMap::new();
    for link in links(&mut archive, &path)?.into_iter().filter(|link| link.kind.ends_with("/table")) {
        let grown = sheet_xml::grow_ranges(&read_part(&mut archive, &link.target)?, line)?;
        edited.insert(link.target, grown);
    }
    edited.insert(path, sheet_xml::grow_ranges(&sheet, line)?);

    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..archive.len() {
        let part = archive.by_index_raw(index).map_err(broken)?;
        let name = part.name().map_err(broken)?.into_owned();
        match edited.get(&name) {
            Some(xml) => write_part(&mut writer, &name, xml)?,
            None => writer.raw_copy_file(part).map_err(broken)?,
        }
    }
    Ok(writer.finish().map_err(broken)?.into_inner())
}

/// A workbook with one empty sheet.
pub(super) fn blank(source: &Source) -> Result<Vec<u8>> {
    let name = source.sheet.as_deref().unwrap_or("Cases");
    let is_xlsx = source.file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("xlsx"));
    if !is_xlsx || !(1..=31).contains(&name.chars().count()) || name.contains(['\\', '?', '*', ':', '[', ']'])
    {
        return Err(refusal("a new workbook must be .xlsx, with a sheet name of up to 31 plain characters"));
    }
    let (main, office) = (
        format!("{SCHEMAS}/spreadsheetml/2006/main"),
        format!("{SCHEMAS}/officeDocument/2006/relationships"),
    );
    let link = |kind: &str, target: &str| {
        format!(
            "<Relationships xmlns=\"{SCHEMAS}/package/2006/relationships\">\
             <Relationship Id=\"rId1\" Type=\"{office}/{kind}\" Target=\"{target}\"/></Relationships>"
        )
    };
    let media = "application/vnd.openxmlformats";
    let types = format!(
        "<Types xmlns=\"{SCHEMAS}/package/2006/content-types\">\
         <Default Extension=\"rels\" ContentType=\"{media}-package.relationships+xml\"/>\
         <Override PartName=\"/xl/workbook.xml\" \
         ContentType=\"{media}-officedocument.spreadsheetml.sheet.main+xml\"/>\
         <Override PartName=\"/xl/worksheets/sheet1.xml\" \
         ContentType=\"{media}-officedocument.spreadsheetml.worksheet+xml\"/></Types>"
    );
    let book = format!(
        "<workbook xmlns=\"{main}\" xmlns:r=\"{office}\">\
         <sheets><sheet name=\"{}\" sheetId=\"1\" r:id=\"rId1\"/></sheets></workbook>",
        escape(name)
    );
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, xml) in [
        ("[Content_Types].xml", types),
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", book),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/sheet1.xml")),
        ("xl/worksheets/sheet1.xml", format!("<worksheet xmlns=\"{main}\"><sheetData/></worksheet>")),
    ] {
        write_part(&mut writer, path, &format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{xml}"))?;
    }
    Ok(writer.finish().map_err(broken)?.into_inner())
}

/// A part's reference to another.
struct Link {
    id: String,
    kind: String,
    target: String,
}

fn links(archive: &mut Archive, part: &str) -> Result<Vec<Link>> {
    let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
    let path = format!("{folder}_rels/{name}.rels");
    if archive.index_for_name(&path).is_none() {
        return Ok(Vec::new());
    }
    let xml = read_part(archive, &path)?;
    let links = elements(&xml, "Relationship")?.into_iter().map(|link| {
        let [id, kind, target] = ["Id", "Type", "Target"].map(|key| link.attribute(key).unwrap_or_default());
        let base = if target.starts_with('/') { "" } else { folder };
        let mut steps = Vec::new();
        for step in base.split('/').chain(target.split('/')) {
            match step {
                "" | "." => {}
                ".." => drop(steps.pop()),
                step => steps.push(step),
            }
        }
        Link { id, kind, target: steps.join("/") }
    });
    Ok(links.collect())
}

fn sheet_path(archive: &mut Archive, name: &str) -> Result<String> {
    let book = links(archive, "")?.into_iter().find(|link| link.kind.ends_with("/officeDocument"));
    let book = book.ok_or_else(unusual)?.target;
    let xml = read_part(archive, &book)?;
    let sheet =
        elements(&xml, "sheet")?.into_iter().find(|sheet| sheet.attribute("name").as_deref() == Some(name));
    let id = sheet.and_then(|sheet| sheet.attribute("id")).ok_or_else(unusual)?;
    Ok(links(archive, &book)?.into_iter().find(|link| link.id == id).ok_or_else(unusual)?.target)
}

fn read_part(archive: &mut Archive, path: &str) -> Result<String> {
    let mut xml = String::new();
    archive.by_name(path).map_err(|_| unusual())?.read_to_string(&mut xml).map_err(|_| unusual())?;
    // The XML reader counts positions from after a byte-order mark.
    Ok(xml.strip_prefix('\u{feff}').map(String::from).unwrap_or(xml))
}

fn write_part(writer: &mut ZipWriter<Cursor<Vec<u8>>>, path: &str, xml: &str) -> Result<()> {
    writer.start_file(path, SimpleFileOptions::default()).map_err(broken)?;
    writer.write_all(xml.as_bytes()).map_err(broken)
}

pub(super) fn unusual() -> Error {
    refusal("the workbook is built in a way that cannot be edited safely; add the case by hand")
}
