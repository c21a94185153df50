// Writes a tree of events, and reads it back by a compiled loop and by a formula that Cling compiles.
#include <ROOT/RDataFrame.hxx>
#include <TFile.h>
#include <TH1D.h>
#include <TRandom3.h>
#include <TTree.h>
#include <TTreeReader.h>
#include <TTreeReaderArray.h>

#include <cstdio>
#include <vector>

[[gnu::noinline]] static void write_events(int count) {
    TFile file("events.root", "RECREATE");
    TTree tree("events", "events");
    std::vector<float> momenta;
    tree.Branch("momenta", &momenta);
    TRandom3 random(1);
    for (int event = 0; event < count; event++) {
        momenta.resize(random.Poisson(12));
        for (float &momentum : momenta)
            momentum = random.Exp(20);
        tree.Fill();
    }
    tree.Write();
}

[[gnu::noinline]] static double read_events() {
    TFile file("events.root");
    TTreeReader reader("events", &file);
    TTreeReaderArray<float> momenta(reader, "momenta");
    TH1D spectrum("spectrum", "", 100, 0, 200);
    while (reader.Next())
        for (float momentum : momenta)
            spectrum.Fill(momentum);
    return spectrum.GetMean();
}

[[gnu::noinline]] static double count_hard_events() {
    return *ROOT::RDataFrame("events", "events.root").Filter("Sum(momenta > 40) > 2").Count();
}

int main() {
    write_events(300000);
    std::printf("mean %.6f\n", read_events());
    std::printf("hard %.0f\n", count_hard_events());
}
