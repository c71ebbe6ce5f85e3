//! Exports read like a clean file, or are refused with their line and cause.

use leeboard_sim::trace::{self, DateOrder, Gaps, Options, Trace};

/// 2024-03-25T14:30:00Z.
const START: i64 = 1_711_377_000;
const CLEAN: &str = "time,a\n2024-03-25T14:30:00Z,1234.5\n2024-03-25T14:31:00Z,7\n";

fn read(text: &str, zone: Option<&str>, options: &Options) -> Result<Trace, String> {
    trace::read("load.csv", text.as_bytes(), zone, options).map_err(|error| error.0)
}

fn plain(text: &str) -> Trace {
    read(text, None, &Options::default()).unwrap_or_else(|error| panic!("{text}\n{error}"))
}

#[track_caller]
fn refused(text: &str, expected: &str) {
    let error = read(text, None, &Options::default()).expect_err(text);
    assert!(error.starts_with("load.csv") && error.contains(expected), "{text}\n{error}");
}

fn points(read: &Trace, zone: usize) -> Vec<(i64, f64)> {
    read.series[zone].points.iter().map(|(time, value)| (time.as_second() - START, *value)).collect()
}

fn names(read: &Trace) -> Vec<&str> {
    read.series.iter().map(|series| series.name.as_str()).collect()
}

fn minutes(rows: &[(i64, &str)]) -> String {
    rows.iter().fold("time,a\n".into(), |text, (minute, value)| format!("{text}{},{value}\n", START + 60 * minute))
}

fn matrix(series: &[(&str, &[(i64, &str)])]) -> String {
    let result = series.iter().map(|(zone, values)| {
        let values: Vec<_> = values.iter().map(|(minute, value)| (START + 60 * minute, value)).collect();
        serde_json::json!({ "metric": { "job": "web", "topology_zone": zone }, "values": values })
    });
    serde_json::json!({ "status": "success", "data": { "resultType": "matrix", "result": result.collect::<Vec<_>>() } })
        .to_string()
}

#[test]
fn layouts_read_like_the_clean_file() {
    assert_eq!(points(&plain(CLEAN), 0), [(0, 1234.5), (60, 7.0)]);
    for text in [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}sep=,\n{CLEAN}"),
        format!("\"sep=;\"\n{}", CLEAN.replace(',', ";")),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', ";").replace("1234.5", "1.234,5"),
        CLEAN.replace("1234.5", "\"1,234.5\""),
        CLEAN.replace("1234.5", "1\u{202f}234.5"),
        CLEAN.replace("1234.5", "1.2345E+03"),
        CLEAN.replace("time", "TIME"),
        CLEAN.replace("a\n", "a\nUTC,[req/s]\n"),
        CLEAN.replace('\n', ",,\n\n,,\n"),
        format!("Load; by zone\nExported,2024-04-01 09:00\n\n{CLEAN}"),
        "a,time\n7,1711377060\n1234.5,1711377000\n".into(),
        "Date,Time,a\n,UTC,[req/s]\n25.03.2024,14:30,1234.5\n25.03.2024,14:31,7\n".into(),
        "Date,Time,a\n25.03.2024,14:30,1234.5\n25.03.2024,14:31,7\n".into(),
        format!("Id,m1\nStatusCode,Complete\nMessages,\nFull label,AWS/ELB Count\n{}", CLEAN.replace("time", "Label")),
    ] {
        assert_eq!(plain(&text), plain(CLEAN), "{text}");
    }
    let wide: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(trace::read("load.csv", &wide, None, &Options::default()), Ok(plain(CLEAN)));
}

#[test]
fn spellings_of_time_read_like_the_clean_file() {
    for time in [
        "1711377000",
        "1711377000.0",
        "1711377000000",
        "1711377000000000000",
        "2024-03-25 14:30:00",
        "2024-03-25T14:30:00.000",
        "2024-03-25T16:30:00+02:00",
        "2024-03-25 16:30:00 +0200",
        "2024/03/25 14:30:00 UTC",
        "25.03.2024 14:30",
        "3/25/24 2:30 PM",
        "25-mar-2024 14:30",
        "March 25, 2024 2:30:00 pm",
        "Mon, 25 Mar 2024 14:30:00 GMT",
    ] {
        assert_eq!(plain(&CLEAN.replace("2024-03-25T14:30:00Z", &format!("\"{time}\""))), plain(CLEAN), "{time}");
    }
}

#[test]
fn an_ambiguous_date_needs_another_row_or_the_option() {
    let text = "time,a\n01/02/2024 00:00,1\n01/02/2024 00:01,2\n";
    refused(text, "line 2: \"01/02/2024 00:00\" could have the day or the month first; pass --date-order");
    for (order, start) in
        [(DateOrder::DayFirst, "2024-02-01T00:00:00Z"), (DateOrder::MonthFirst, "2024-01-02T00:00:00Z")]
    {
        let read = read(text, None, &Options { date_order: Some(order), ..Options::default() }).unwrap();
        assert_eq!(read.series[0].points[0].0.to_string(), start);
    }
    assert_eq!(plain("time,a\n12/02/2024,1\n13/02/2024,2\n").series[0].points[0].0.to_string(), "2024-02-12T00:00:00Z");
}

#[test]
fn an_ambiguous_number_needs_another_row() {
    refused(&minutes(&[(0, "\"1,234\""), (1, "7")]), "line 2: \"1,234\" in \"a\" could be 1234 or 1.234");
    refused(&minutes(&[(0, "7"), (1, "1.234")]).replace(',', ";"), "line 3: \"1.234\" in \"a\" could be");
    assert_eq!(points(&plain(&minutes(&[(0, "\"1,234\""), (1, "7.5")])), 0)[0].1, 1234.0);
    assert_eq!(points(&plain(&minutes(&[(0, "\"1,234\""), (1, "\"7,5\"")])), 0)[0].1, 1.234);
}

#[test]
fn faults_name_their_line() {
    for (value, cause) in [("-1", "not negative"), ("+Inf", "finite"), ("1.2 K", "not a number"), ("1,5", "3 cells")] {
        let text = minutes(&[(0, "1"), (1, value), (2, "1")]);
        refused(&text, cause);
        for end in ["\n\n", "\r\n\r\n", "\r\r"] {
            refused(&text.replace('\n', end), "line 5:");
        }
    }
    refused(
        &minutes(&[(0, "1"), (1, "1"), (0, "2")]),
        "line 4: the time 2024-03-25T14:30:00Z appears twice, here and on line 2",
    );
    refused(&CLEAN.replace("a\n", "a\n2024-13-45 00:00,1\n"), "line 2: \"2024-13-45 00:00\" is not a time");
    refused(&format!("{CLEAN}Total,9\n"), "line 4: \"Total\" is not a time");
    refused(&minutes(&[(0, "5 req/s"), (1, "6 req/s")]), "line 2:");
    refused(&minutes(&[(0, "5")]), "at least two values");
    refused(&CLEAN.replace("a\n", "a\nyesterday,1\n"), "line 2: \"yesterday\" is not a time");
    refused("", "no values");
}

#[test]
fn a_gap_is_refused_or_filled_with_a_note() {
    let with = |cell| minutes(&[(0, "1"), (1, "2"), (2, cell), (3, "4"), (4, "5")]);
    for text in [with(""), with("NaN"), with("null"), minutes(&[(0, "1"), (1, "2"), (3, "4"), (4, "5")])] {
        refused(&text, "line 4: \"a\" has a gap");
        for (gaps, filler) in [(Gaps::Hold, 2.0), (Gaps::Zero, 0.0)] {
            let read = read(&text, None, &Options { gaps, ..Options::default() }).unwrap();
            assert_eq!(points(&read, 0), [(0, 1.0), (60, 2.0), (120, filler), (180, 4.0), (240, 5.0)]);
            assert!(read.notes[0].contains("1 gap, at 2024-03-25T14:32:00Z"), "{:?}", read.notes);
        }
    }
    refused(&minutes(&[(0, ""), (1, "2"), (2, "3")]), "line 2: \"a\" has a gap");
}

#[test]
fn a_gap_before_the_last_value_does_not_stretch_it() {
    let text = minutes(&[(0, "1"), (1, "2"), (100, "3")]);
    let read = read(&text, None, &Options { gaps: Gaps::Hold, ..Options::default() }).unwrap();
    assert!(points(&read, 0).ends_with(&[(5940, 2.0), (6000, 3.0)]));
}

#[test]
fn a_zones_file_gives_one_column() {
    let text = "Time,Value,Label,host\n1711377000,5,0,x\n1711377060,6,1,x\n";
    let one = read(text, Some("z"), &Options::default()).unwrap();
    assert_eq!((names(&one), points(&one, 0)), (vec!["z"], vec![(0, 5.0), (60, 6.0)]));
    let label = Options { column: Some("label".into()), ..Options::default() };
    assert_eq!(points(&read(text, Some("z"), &label).unwrap(), 0), [(0, 0.0), (60, 1.0)]);
    let error = read(&text.replace("Value", "rps"), Some("z"), &Options::default()).unwrap_err();
    assert!(error.contains("choose one of \"rps\", \"Label\" with --column"), "{error}");
    assert_eq!(names(&plain(text)), ["Label", "Value"]);
    assert!(plain(text).notes[0].contains("column 4 is left out"));
}

#[test]
fn cloudwatch_columns_with_one_label_take_their_full_labels() {
    let text = "Id,m1,m2\nStatusCode,Complete,PartialData\nMessages,,\nFull label,1a Count,1b Count\nLabel,Count,Count\n\
                2024/03/25 14:30:00,1,2\n2024/03/25 14:31:00,3,4\n";
    let read = plain(text);
    assert_eq!((names(&read), points(&read, 1)), (vec!["1a Count", "1b Count"], vec![(0, 2.0), (60, 4.0)]));
    assert!(read.notes[0].contains("partial"));
}

#[test]
fn prometheus_series_are_zones() {
    let whole = [(0, "1234.5"), (1, "7")];
    assert_eq!(plain(&matrix(&[("a", &whole)])), plain(CLEAN));
    assert_eq!(names(&plain(&matrix(&[("a", &whole), ("b", &whole)]))), ["a", "b"]);
    refused(
        &matrix(&[("a", &whole), ("b", &[(0, "1"), (1, "1"), (2, "1")])]),
        "\"a\" has a gap: no value at 2024-03-25T14:32:00Z",
    );
    refused(&matrix(&[("a", &[(0, "1"), (1, "NaN"), (2, "1")])]), "has a gap");
    refused(&format!("HTTP/1.1 200 OK\n\n{}", matrix(&[("a", &whole)])), "line 1: there is text above the JSON");
    assert_eq!(names(&plain("# from {\"resultType\":\"matrix\"}\ntime,a\n1711377000,1\n1711377060,2\n")), ["a"]);
    refused(&matrix(&[]), "matched no series");
    refused(r#"{"status":"error","error":"bad step"}"#, "bad step");
    refused(r#"{"data":{"result":[{"metric":{},"value":[1711377000,"1"]}]}}"#, "query_range");
}
