"""Encoders for measurements: numbers, dates and lengths of time."""

from covey.prepare.encoders import NumberEncoder as NumberEncoder
