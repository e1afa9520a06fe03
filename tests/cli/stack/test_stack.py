import redis
from sqlalchemy import create_engine, text


def test_mysql_keeps_any_text_and_allows_more_databases(mysql_url):
    with create_engine(mysql_url).begin() as connection:
        connection.execute(text("CREATE DATABASE another"))
        connection.execute(text("CREATE TABLE another.notes (note TEXT)"))
        connection.execute(text("INSERT INTO another.notes VALUES ('爬虫 🕷')"))
        assert connection.scalar(text("SELECT note FROM another.notes")) == "爬虫 🕷"


def test_redis_answers_to_its_password(redis_url):
    assert redis.Redis.from_url(redis_url).ping()
