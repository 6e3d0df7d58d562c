"""Lays lines onto the lanes, keeps buses, trams and trains on them, and sends them to stops."""
