"""The APIs of services that host repositories."""
