"""The peers that HER is measured against."""
