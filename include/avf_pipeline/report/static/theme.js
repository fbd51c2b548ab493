"use strict";

/* In Airflow's frame, follow Airflow's light or dark mode and not the system's. */

document.body.classList.toggle("framed", window.top !== window);

// A frame of another origin has no frameElement.
const host = window.frameElement?.ownerDocument.documentElement;
if (host) {
  const follow = () => {
    document.documentElement.style.colorScheme = ["dark", "light"].find((mode) => host.classList.contains(mode)) ?? "";
  };
  new MutationObserver(follow).observe(host, { attributeFilter: ["class"] });
  follow();
}
