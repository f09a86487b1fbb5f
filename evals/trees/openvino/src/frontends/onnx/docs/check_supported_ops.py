known_domains = {
    "":"",
    "MICROSOFT_DOMAIN":"com.microsoft"
}
