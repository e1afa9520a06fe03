from crawlwall_console.downloads import csv_file


def test_text_stays_text_in_a_spreadsheet_and_in_the_files_name():
    answer = csv_file('a"\r\nb', ["page", "n"], [["=1+1", -2], ["/a;@b\n", None]])
    assert answer.body.decode().splitlines() == ["page,n", "'=1+1,-2", r"/a;'@b\n,"]
    assert answer.headers["content-disposition"] == 'attachment; filename="a_b.csv"'
