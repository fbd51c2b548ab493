/* Airflow never reloads its Report tab, so the page asks whether its run has published anew. */

const watched = document.querySelector("meta[name=avf-watch]").content;
if (watched) {
  setInterval(async () => {
    if (document.hidden || document.querySelector("dialog[open]")) return;
    try {
      const reply = await fetch(watched);
      if (reply.status === 200) location.replace((await reply.json()).href);
    } catch {
      // The server may be restarting. The next try will tell.
    }
  }, 4000);
}
