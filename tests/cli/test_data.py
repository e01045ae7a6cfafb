import pytest


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REELGRAPH_DB", "graph.db")
    lines = ["Kunde;ISBN;Note;Date;Shop", "a;1;7,5;01/02/2021;x", "b;1;gut;01/02/2021;x"]
    (tmp_path / "books.csv").write_text("\n".join(lines))


FLAGS = ("--user-column", "Kunde", "--column", "rating=Note", "--dates", "day-first")


def test_import_says_what_was_read_as_what_and_lists_skipped_rows(cli):
    run = cli("import", "books.csv", *FLAGS, "--skip-bad-rows", "--scale", "1..10")
    assert run.out.splitlines() == [
        "books.csv: 2 rows read as ratings"
        " (user = Kunde, item = ISBN, rating = Note, timestamp = Date; ignored: Shop)",
        "Scale: 1 to 10",
        "Ratings: 1 added",
        "Users: 1 added",
        "Items: 1 added",
        "Bad rows: 1 skipped",
    ]
    assert run.err == "Skipped books.csv, line 3, column Note: 'gut' is not a number.\n"


def test_a_dry_run_as_json_and_csv(cli, tmp_path):
    command = ("import", "books.csv", *FLAGS, "--skip-bad-rows", "--dry-run", "--format")
    summary = cli(*command, "json").json()
    assert summary["scale"] == {"low": 0, "high": 10}
    assert (summary["ratings"]["added"], summary["bad_rows"][0]["line"]) == (1, 3)
    assert cli(*command, "csv").out.splitlines()[1] == "ratings,1,0,0,0,0"
    assert not (tmp_path / "graph.db").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (("import", "books.csv", *FLAGS), 1, "line 3, column Note: 'gut'"),
        (("import", "books.csv", *FLAGS[:4]), 1, "--dates day-first"),
        (("import", "books.csv", "--column", "Kunde"), 2, "MEANING=NAME"),
        (("import", "missing.csv"), 1, "no file or folder at missing.csv"),
        (("export", "out"), 1, "no database at graph.db"),
    ],
)
def test_a_mistake_creates_nothing(cli, tmp_path, arguments, code, message):
    run = cli(*arguments)
    assert (run.code, message in run.err) == (code, True), run.err
    assert [path.name for path in tmp_path.iterdir()] == ["books.csv"]


def test_export_and_import_again(cli):
    cli("import", "books.csv", *FLAGS, "--skip-bad-rows")
    assert "ratings.parquet: 1 row" in cli("export", "out", "--format", "parquet").out
    assert "Nothing is new" in cli("import", "out").out


def test_a_terminal_shows_progress(cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    run = cli("import", "books.csv", *FLAGS, "--skip-bad-rows")
    assert "Reading books.csv" in run.err
    assert "Storing" in run.err


def test_each_main_column_has_a_flag_that_the_errors_name(cli, tmp_path):
    (tmp_path / "sales.csv").write_text("Kunde;Artikel;Note;Datum\na;1;4;2021-08-30\n")
    assert "--user-column NAME --item-column NAME" in cli("import", "sales.csv").err
    command = ("import", "sales.csv", "--user-column", "Kunde", "--item-column", "Artikel")
    assert "--rating-column Note" in cli(*command).err
    assert "as interactions" in cli(*command, "--rating-column", "none", "--dry-run").out
    run = cli(*command, "--rating-column", "Note", "--time-column", "Datum")
    assert "user = Kunde, item = Artikel, rating = Note, timestamp = Datum" in run.out


def test_skipped_rows_are_summed_up_by_cause(cli, tmp_path):
    (tmp_path / "a.csv").write_text("user,item,rating\na,1,4\n,1,4\n,2,4\nb,1,x\n,3,4\n")
    assert cli("import", "a.csv", "--skip-bad-rows", "--scale", "1..5").err.splitlines() == [
        "Skipped 3 rows such as a.csv, line 3, column user: an empty cell is not an id.",
        "Skipped a.csv, line 5, column rating: 'x' is not a number.",
    ]


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("Film,a,b\nx,5,\ny,,4\n", "--matrix items"),
        ("user,item,rating\na,x,0\na,x,0\nb,y,9\n", "--zeros unrated"),
        ("user,item,Menge\na,x,2\nb,y,-30\n", "--value-column Menge"),
    ],
)
def test_the_flag_that_an_error_names_settles_it(cli, tmp_path, text, advice):
    (tmp_path / "a.csv").write_text(text)
    assert advice in cli("import", "a.csv").err
    summary = cli("import", "a.csv", *advice.split(), "--format", "json").json()
    assert summary["ratings"]["added"] + summary["events"]["added"] == 2


def test_the_summary_of_a_log_says_how_each_type_was_read(cli, tmp_path):
    rows = "a,x,Kauf,2,b1,Acme", "a,x,zap,,b2,Acme", "b,x,zap,,,Acme", ",x,Kauf,1,b3,Acme"
    (tmp_path / "log.csv").write_text("\n".join(["user,item,Art,Menge,Beleg,Brand", *rows]))
    flags = "--event-column", "Art", "--value-column", "Menge", "--session-column", "Beleg"
    assert cli("import", "log.csv", *flags).out.splitlines() == [
        "log.csv: 4 rows read as events"
        " (user, item, event = Art, value = Menge, session = Beleg; attributes: Brand)",
        "Users: 2 added",
        "Items: 1 added",
        "Events: 3 added",
        "  zap: 2, read as weak (an unknown word: change that with --event-type zap=READING)",
        "  kauf: 1, read as strong (strong interest, like a purchase or a like)",
        "Attributes: 1 added",
        "New links between items: brand",
        "Rows with no user, as from guest checkouts: 1 passed over",
    ]
    stated = cli("import", "log.csv", *flags, "--event-type", "Zap=dislike", "--format", "json")
    assert stated.json()["written"]
    assert stated.json()["event_types"][0] == {
        "event": "zap",
        "events": 2,
        "reading": "dislike",
        "known": True,
    }
    assert "zap: 2, read as dislike" in cli("import", "log.csv", *flags).out
