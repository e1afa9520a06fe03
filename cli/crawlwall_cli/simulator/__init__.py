"""Seeded, labelled traffic from people and crawlers on a made-up booking site."""

from crawlwall_cli.simulator.formats import FORMATS
from crawlwall_cli.simulator.output import labels_path, write_log
from crawlwall_cli.simulator.traffic import requests
from crawlwall_cli.simulator.visit import Request

__all__ = ["FORMATS", "Request", "labels_path", "requests", "write_log"]
