/*
The kind of site that a traffic source is: `search`, `social`, `video`, `shopping`, or NULL.

The list is short and holds the well-known sites. The `sources` option of `ga4_sessions` extends it.

- `source`: a source as GA4 records it, such as `google` or `l.facebook.com`, in any case
*/
{% from "ga4/channels.sql" import source_category %}
{% set lists = {
  "shopping": [
    "aliexpress", "alibaba", "allegro", "amazon", "ebay", "etsy", "google shopping", "idealo", "mercadolibre",
    "pricerunner", "rakuten", "shopify", "walmart", "shop.app", "shopping.google.com", "shopping.yahoo.co.jp",
  ],
  "search": [
    "aol", "baidu", "bing", "daum", "duckduckgo", "ecosia", "google", "kagi", "naver", "qwant", "seznam", "sogou",
    "startpage", "yahoo", "yandex", "ask.com", "cn.bing.com", "com.google.android.googlequicksearchbox",
    "search.brave.com", "search.naver.com", "search.seznam.cz", "search.yahoo.co.jp", "search.yahoo.com",
  ],
  "social": [
    "bluesky", "discord", "facebook", "fb", "ig", "instagram", "linkedin", "mastodon", "messenger", "pinterest",
    "quora", "reddit", "snapchat", "threads", "tiktok", "tumblr", "twitter", "vk", "wechat", "weibo", "whatsapp",
    "xing", "bsky.app", "facebook.com", "lnkd.in", "news.ycombinator.com", "pinterest.com", "reddit.com", "t.co",
    "x.com",
  ],
  "video": ["bilibili", "dailymotion", "twitch", "vimeo", "wistia", "youtube", "vimeo.com", "youtu.be", "youtube.com"],
} %}
CREATE OR REPLACE FUNCTION `{{ library }}.ga4_source_category`(source STRING)
RETURNS STRING
AS (
  {{ source_category("source", lists) | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
